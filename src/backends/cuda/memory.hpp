#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "backends/cuda/capture.hpp"
#include "backends/cuda/spare_blocks.hpp"
#include "backends/tuning.hpp"
#include "isokern/detail/cuda_scope.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {

/// Destructors cannot report a failure, and after a fork or at exit there is no driver to tell.
template <class Release>
void release_on(int index, const Release& release) noexcept {
  try {
    const CudaDeviceGuard guard(index);
    const RelaxedCapture relaxed;
    release();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

/// One GPU's memory, from a stream-ordered pool that keeps up to an eighth of it for reuse. Virtual GPUs and
/// some drivers have no pools; there each block comes from the driver, and freeing it waits.
class GpuMemory {
 public:
  explicit GpuMemory(int index);
  ~GpuMemory();
  GpuMemory(const GpuMemory&) = delete;
  GpuMemory& operator=(const GpuMemory&) = delete;

  int index() const { return index_; }
  bool has_pool() const { return pool_ != nullptr; }
  int64_t capacity() const;

  /// Null if there is no room. The GPU must be the current one, as for free().
  void* try_allocate(int64_t bytes, cudaStream_t stream);
  void free(void* memory, cudaStream_t stream);

  SpareBlocks& spares() { return spares_; }

  /// Holds `object` until the GPU has been idle, for when no stream can order its release. It calls no CUDA.
  void retire(std::shared_ptr<const void> object, int64_t bytes) noexcept;
  /// Whether enough is retired to be worth a wait.
  bool is_reclaim_due() const { return retired_weight_ >= tuning::cuda::kReclaimBytes; }
  /// Waits for the GPU and releases what was retired.
  void reclaim();
  /// The same, and gives unused memory back to the driver.
  void drain();

 private:
  int index_;
  cudaMemPool_t pool_ = nullptr;
  SpareBlocks spares_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<const void>> retired_;
  std::atomic<int64_t> retired_weight_{0};
};

/// Ours, or on `loan`. Nothing on the GPU uses it when it is destroyed, unless it went back in stream order.
struct GpuBlock {
  GpuBlock(std::shared_ptr<GpuMemory> home, void* own, std::shared_ptr<void> lent, int64_t size)
      : memory(std::move(home)), address(own), loan(std::move(lent)), bytes(size) {}
  ~GpuBlock() {
    if (address != nullptr) release_on(memory->index(), [&] { cudaFree(address); });
  }
  GpuBlock(const GpuBlock&) = delete;
  GpuBlock& operator=(const GpuBlock&) = delete;

  std::shared_ptr<GpuMemory> memory;
  void* address;
  std::shared_ptr<void> loan;
  int64_t bytes;
};

}  // namespace isokern::detail
