#include "isokern/detail/cuda_launch.cuh"
#include "ops/events/tone_map/kernels.hpp"
#include "ops/events/tone_map/scale.hpp"
#include "ops/events/tuning.hpp"

namespace isokern::detail {
namespace {

constexpr int kThreads = kSmallCounts;

__global__ __launch_bounds__(kThreads) void count_bands(CountHistogram histogram, int bands) {
  __shared__ uint32_t frequencies[kSmallCounts];
  frequencies[threadIdx.x] = 0;
  __syncthreads();
  const int item = blockIdx.x / bands;
  uint64_t* counts = histogram.counts + item * histogram.item_cells;
  const int64_t first = blockIdx.x % bands * kThreads * tuning::tone_map::kCudaCellsPerThread + threadIdx.x;
  uint64_t loaded[tuning::tone_map::kCudaCellsPerThread];
  ISOKERN_UNROLL
  for (int k = 0; k < tuning::tone_map::kCudaCellsPerThread; ++k)
    loaded[k] = first + k * kThreads < histogram.item_cells ? counts[first + k * kThreads] : 0;
  ISOKERN_UNROLL
  for (int k = 0; k < tuning::tone_map::kCudaCellsPerThread; ++k) {
    if (loaded[k] >= kSmallCounts) {
      const uint32_t place = atomicAdd(histogram.frequencies + histogram.items * kSmallCounts, 1);
      histogram.list[place] = {loaded[k], static_cast<uint64_t>(item)};
      counts[first + k * kThreads] = kSmallCounts + place;
    } else if (loaded[k] != 0) {
      atomicAdd(frequencies + loaded[k], 1);
    }
  }
  __syncthreads();
  if (frequencies[threadIdx.x] != 0)
    atomicAdd(histogram.frequencies + item * kSmallCounts + threadIdx.x, frequencies[threadIdx.x]);
}

/// The whole block calls this, and every thread gets the sum.
__device__ uint32_t block_sum(uint32_t own) {
  __shared__ uint32_t sum;
  __syncthreads();
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  if (own != 0) atomicAdd(&sum, own);
  __syncthreads();
  return sum;
}

/// A block for each item, and a thread for each small count.
__global__ __launch_bounds__(kThreads) void fill_tables(ToneMap tone_map, CountHistogram histogram,
                                                        uint64_t largest, uint8_t* table) {
  const uint64_t item = blockIdx.x;
  const uint32_t frequency = threadIdx.x == 0 ? 0 : histogram.frequencies[item * kSmallCounts + threadIdx.x];
  const uint32_t listed = histogram.frequencies[histogram.items * kSmallCounts];
  const auto cells_up_to = [&](uint64_t count) -> int64_t {
    uint32_t own = threadIdx.x <= count ? frequency : 0;
    for (uint32_t i = threadIdx.x; i < listed && count >= kSmallCounts; i += kThreads)
      own += histogram.list[i].item == item && histogram.list[i].count <= count ? 1 : 0;
    return block_sum(own);
  };
  const int64_t small_cells = cells_up_to(kSmallCounts - 1);
  const auto count_at = [&](int64_t rank) {
    uint64_t low = 1;
    for (uint64_t high = rank < small_cells ? kSmallCounts - 1 : largest; low < high;) {
      const uint64_t middle = (low + high) / 2;
      if (cells_up_to(middle) > rank) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  };
  const double full = percentile_of(cells_up_to(largest), count_at, tone_map.percentile);
  table[item * kSmallCounts + threadIdx.x] = byte_for(tone_map, threadIdx.x, full);
  for (uint32_t i = threadIdx.x; i < listed; i += kThreads) {
    if (histogram.list[i].item == item)
      table[histogram.items * kSmallCounts + i] = byte_for(tone_map, histogram.list[i].count, full);
  }
}

__global__ __launch_bounds__(kThreads) void look_up_bands(Lookup lookup, int bands) {
  const int64_t pixel = blockIdx.x % bands * kThreads + threadIdx.x;
  if (pixel < lookup.pixels) lookup(blockIdx.x / bands, pixel);
}

void count_on_gpu(const Device& device, const CountHistogram& histogram) {
  const auto bands =
      static_cast<int>(ceil_div(histogram.item_cells, kThreads * tuning::tone_map::kCudaCellsPerThread));
  launch(CudaScope(device), count_bands, {histogram.items * bands, kThreads}, histogram, bands);
}

void fill_on_gpu(const Device& device, const ToneMap& tone_map, const CountHistogram& histogram,
                 int64_t largest, uint8_t* table) {
  launch(CudaScope(device), fill_tables, {histogram.items, kThreads}, tone_map, histogram,
         static_cast<uint64_t>(largest), table);
}

void look_up_on_gpu(const Device& device, const Lookup& lookup) {
  const auto bands = static_cast<int>(ceil_div(lookup.pixels, kThreads));
  launch(CudaScope(device), look_up_bands, {lookup.items * bands, kThreads}, lookup, bands);
}

}  // namespace

ToneMapKernels ToneMapKernels::cuda() { return {count_on_gpu, look_up_on_gpu, fill_on_gpu}; }

}  // namespace isokern::detail
