#include "backends/cuda/memory.hpp"

#include <algorithm>
#include <utility>

#include "backends/cuda/discovery.hpp"
#include "backends/tuning.hpp"

namespace isokern::detail {

GpuMemory::GpuMemory(int index) : index_(index) {
  const CudaDeviceGuard guard(index);
  const RelaxedCapture relaxed;
  int has_pools = 0;
  check_cuda(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, index), "describe a GPU");
  if (has_pools == 0) return;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = index;
  check_cuda(cudaMemPoolCreate(&pool_, &properties), "create a memory pool");
  uint64_t kept = capacity() / 8;
  check_cuda(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept), "set up a memory pool");
}

GpuMemory::~GpuMemory() {
  if (has_pool()) release_on(index_, [&] { cudaMemPoolDestroy(pool_); });
}

int64_t GpuMemory::capacity() const { return cuda_inventory().devices.at(index_).memory_bytes; }

void* GpuMemory::try_allocate(int64_t bytes, cudaStream_t stream) {
  const RelaxedCapture relaxed;
  void* memory = nullptr;
  const cudaError_t status =
      has_pool() ? cudaMallocFromPoolAsync(&memory, bytes, pool_, stream) : cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check_cuda(status, "allocate memory");
  return memory;
}

void GpuMemory::free(void* memory, cudaStream_t stream) {
  if (has_pool()) {
    cudaFreeAsync(memory, stream);
  } else {
    cudaStreamSynchronize(stream);
    cudaFree(memory);
  }
}

void GpuMemory::retire(std::shared_ptr<const void> object, int64_t bytes) noexcept {
  // In a forked child the lock may be held for ever.
  if (cuda_lost_to_fork()) return;
  const std::scoped_lock lock(mutex_);
  retired_.push_back(std::move(object));
  retired_weight_ += std::max(bytes, tuning::cuda::kReclaimBytes / tuning::cuda::kReclaimObjects);
}

void GpuMemory::reclaim() {
  std::vector<std::shared_ptr<const void>> idle;
  {
    const std::scoped_lock lock(mutex_);
    idle.swap(retired_);
    retired_weight_ = 0;
  }
  const CudaDeviceGuard guard(index_);
  check_cuda(cudaDeviceSynchronize(), "finish its work");
}

void GpuMemory::drain() {
  // What is released may retire its own parts.
  do reclaim();
  while (retired_weight_ > 0);
  const CudaDeviceGuard guard(index_);
  SpareBlocks::Blocks spares = spares_.take_all();
  check_cuda(cudaDeviceSynchronize(), "finish its work");
  spares.clear();
  if (has_pool()) check_cuda(cudaMemPoolTrimTo(pool_, 0), "release memory");
}

}  // namespace isokern::detail
