#include "core/backend.hpp"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "backends/cuda/discovery.hpp"
#include "backends/cuda/queue.hpp"
#include "backends/dispatch.hpp"
#include "backends/tuning.hpp"
#include "core/block_cache.hpp"
#include "core/process_local.hpp"
#include "core/text.hpp"

namespace isokern::detail {
namespace {

std::shared_ptr<void> lock_pages(int index, int64_t bytes) {
  const CudaDeviceGuard guard(index);
  void* memory = nullptr;
  check_cuda(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable),
             fmt::format("pin {} of host memory", format_bytes(static_cast<double>(bytes))).c_str());
  return {memory, [index](void* pinned) { release_on(index, [&] { cudaFreeHost(pinned); }); }};
}

class CudaBackend final : public Backend {
 public:
  const Inventory& inventory() override { return cuda_inventory(); }

  std::shared_ptr<Queue> default_queue(int index) override { return open(index).default_queue; }
  std::shared_ptr<Queue> new_queue(int index) override {
    return std::make_shared<CudaQueue>(open(index).memory);
  }
  std::shared_ptr<Queue> wrap_queue(int index, void* native_handle, std::shared_ptr<void> owner) override {
    return std::make_shared<CudaQueue>(open(index).memory, static_cast<cudaStream_t>(native_handle),
                                       std::move(owner));
  }

  std::shared_ptr<void> allocate_pinned(int64_t bytes) override { return pinned_.take(bytes); }

  bool is_pinned(const void* host) override {
    const CudaDeviceGuard guard(in_use_);
    cudaPointerAttributes attributes{};
    check_cuda(cudaPointerGetAttributes(&attributes, host), "inspect an address");
    return attributes.type == cudaMemoryTypeHost;
  }

  bool overlaps_copies() const override { return true; }

  int64_t shared_bytes(int index) override {
    expect_cuda_usable();
    int bytes = 0;
    check_cuda(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, index),
               "describe a GPU");
    return bytes;
  }

  // Arrays and streams that are still alive keep their pool. The CUDA context is shared with other libraries,
  // and stays.
  void shutdown() override {
    std::map<int, Gpu> closing;
    std::map<int, std::weak_ptr<GpuMemory>> memories;
    {
      const std::scoped_lock lock(mutex_);
      closing.swap(gpus_);
      for (const auto& [index, gpu] : closing) gpu.memory->spares().set_open(false);
      memories = memories_;
    }
    for (const auto& [index, held] : memories) {
      if (const auto memory = held.lock()) memory->drain();
    }
    pinned_.clear();
  }

 private:
  struct Gpu {
    std::shared_ptr<GpuMemory> memory;
    std::shared_ptr<Queue> default_queue;
  };

  Gpu open(int index) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = gpus_.find(index); found != gpus_.end()) return found->second;
    auto memory = memories_[index].lock();
    if (!memory) memories_[index] = memory = std::make_shared<GpuMemory>(index);
    memory->spares().set_open(true);
    in_use_ = index;
    return gpus_[index] = {memory, std::make_shared<CudaQueue>(memory, nullptr, nullptr)};
  }

  std::mutex mutex_;
  std::map<int, Gpu> gpus_;
  std::map<int, std::weak_ptr<GpuMemory>> memories_;
  /// Pinned memory serves every GPU but needs one's context, and must not make one on GPU 0 for that.
  std::atomic<int> in_use_{0};
  BlockCache pinned_{[this](int64_t bytes) { return lock_pages(in_use_, bytes); },
                     tuning::cuda::kPinnedPoolBytes};
};

}  // namespace

Backend& cuda_backend() { return process_local<CudaBackend>(); }

}  // namespace isokern::detail
