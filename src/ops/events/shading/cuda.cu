#include "isokern/detail/cuda_launch.cuh"
#include "ops/events/shading/kernels.hpp"

namespace isokern::detail {
namespace {

constexpr int kThreads = kSmallCounts;
constexpr int kPerThread = 16;

__global__ __launch_bounds__(kThreads) void count_bands(Census census, int bands) {
  __shared__ uint32_t frequencies[kSmallCounts];
  frequencies[threadIdx.x] = 0;
  __syncthreads();
  const int item = blockIdx.x / bands;
  uint64_t* counts = census.counts + item * census.item_cells;
  const int64_t first = blockIdx.x % bands * kThreads * kPerThread + threadIdx.x;
  uint64_t loaded[kPerThread];
  ISOKERN_UNROLL
  for (int k = 0; k < kPerThread; ++k)
    loaded[k] = first + k * kThreads < census.item_cells ? counts[first + k * kThreads] : 0;
  ISOKERN_UNROLL
  for (int k = 0; k < kPerThread; ++k) {
    if (loaded[k] >= kSmallCounts) {
      const uint32_t place = atomicAdd(census.frequencies + census.items * kSmallCounts, 1);
      census.list[place] = {loaded[k], static_cast<uint64_t>(item)};
      counts[first + k * kThreads] = kSmallCounts + place;
    } else if (loaded[k] != 0) {
      atomicAdd(frequencies + loaded[k], 1);
    }
  }
  __syncthreads();
  if (frequencies[threadIdx.x] != 0)
    atomicAdd(census.frequencies + item * kSmallCounts + threadIdx.x, frequencies[threadIdx.x]);
}

__global__ __launch_bounds__(kThreads) void look_up_bands(Lookup lookup, int bands) {
  const int64_t pixel = blockIdx.x % bands * kThreads + threadIdx.x;
  if (pixel < lookup.pixels) lookup(blockIdx.x / bands, pixel);
}

void count_on_gpu(const Device& device, const Census& census) {
  const auto bands = static_cast<int>(ceil_div(census.item_cells, kThreads * kPerThread));
  launch(CudaScope(device), count_bands, {census.items * bands, kThreads}, census, bands);
}

void look_up_on_gpu(const Device& device, const Lookup& lookup) {
  const auto bands = static_cast<int>(ceil_div(lookup.pixels, kThreads));
  launch(CudaScope(device), look_up_bands, {lookup.items * bands, kThreads}, lookup, bands);
}

}  // namespace

ShadingKernels ShadingKernels::cuda() { return {count_on_gpu, look_up_on_gpu}; }

}  // namespace isokern::detail
