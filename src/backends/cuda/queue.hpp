#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "backends/cuda/memory.hpp"
#include "core/backend.hpp"

namespace isokern::detail {

/// A CUDA stream. Another library may destroy one that it lent at any time outside a StreamScope, so neither
/// releasing memory nor handing a state over touches it then.
class CudaQueue final : public Queue, public std::enable_shared_from_this<CudaQueue> {
 public:
  /// Borrows `stream`.
  CudaQueue(std::shared_ptr<GpuMemory> memory, cudaStream_t stream, std::shared_ptr<void> owner);
  /// Owns a new stream.
  explicit CudaQueue(std::shared_ptr<GpuMemory> memory);
  ~CudaQueue() override;
  CudaQueue(const CudaQueue&) = delete;
  CudaQueue& operator=(const CudaQueue&) = delete;

  std::shared_ptr<void> allocate(int64_t bytes) override;
  void copy(void* destination, const void* source, int64_t bytes) override;
  void zero(void* destination, int64_t bytes) override;
  void wait_for(Queue& other) override;
  void synchronize() override;
  void* native_handle() override { return stream_; }

  void enter() override;
  void leave() noexcept override;
  bool is_borrowed() const override { return !owned_ && stream_ != nullptr && stream_ != cudaStreamLegacy; }
  void hand_over(Queue& next) override;
  void release_when_idle(std::shared_ptr<const void> object, int64_t bytes) noexcept override;

  bool is_capturing() override;
  void keep_for_replays(std::shared_ptr<const void> object) override;
  void run_aside(FunctionRef<void()> work) override;

 private:
  using Event = std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)>;

  int index() const { return memory_->index(); }
  Event record();
  void wait_on(const Event& event);

  /// From the caller's allocator if that is for this stream and worth asking; else null.
  std::shared_ptr<void> borrow_in_order(int64_t bytes, bool is_last_resort);
  std::shared_ptr<void> try_allocate(int64_t bytes);
  std::shared_ptr<void> in_stream_order(std::shared_ptr<GpuBlock> block);
  void release(std::shared_ptr<GpuBlock> block, int era) noexcept;
  void free_in_order(const SpareBlocks::Blocks& blocks);
  /// Whose spares serve a block of `bytes`, if any do. The stream is not being captured.
  std::optional<SpareBlocks::StreamId> spares_for(int64_t bytes) const;
  bool may_touch_stream();
  void reclaim_if_due();

  std::shared_ptr<GraphMemory> graph_memory();
  std::shared_ptr<void> allocate_aside(int64_t bytes, const void* host_content);

  std::shared_ptr<GpuMemory> memory_;
  cudaStream_t stream_ = nullptr;
  std::shared_ptr<void> owner_;
  bool owned_ = false;
  std::optional<SpareBlocks::StreamId> own_id_;

  std::mutex mutex_;
  std::vector<std::thread::id> users_;     ///< Of a borrowed stream: one for each open scope.
  Event left_{nullptr, cudaEventDestroy};  ///< The end of the latest scope that left blocks alive.
  std::atomic<int64_t> live_blocks_{0};
  std::atomic<int> era_{0};  ///< Other streams may be using the blocks of an earlier one.
  unsigned long long capture_id_ = 0;
  std::weak_ptr<GraphMemory> graph_memory_;
};

}  // namespace isokern::detail
