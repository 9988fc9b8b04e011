#include <cstdio>

#include "isokern/detail/cuda_launch.cuh"
#include "ops/scatter/kernels.hpp"
#include "ops/scatter/tuning.hpp"

namespace isokern::detail::scatter {
namespace {

constexpr uint32_t kSlots = 4096;
constexpr uint32_t kFree = ~0U;

struct Target {
  unsigned long long* planes;
  FixedPoint format;
  int64_t first_cell;
  uint32_t cells;
  uint32_t width;
};

/// A block's own sums for the words that come first, as those of a hot cell will. Many additions to one word
/// of global memory would wait for each other.
struct SharedSums {
  uint32_t words[kSlots];
  // Shared memory has no atomic addition of 64 bits.
  uint32_t lows[kSlots];
  uint32_t highs[kSlots];

  __device__ bool add(uint32_t slot, uint32_t word, uint64_t amount) {
    uint32_t owner = *static_cast<volatile uint32_t*>(&words[slot]);
    if (owner == kFree) owner = atomicCAS(&words[slot], kFree, word);
    if (owner != word && owner != kFree) return false;
    const auto low = static_cast<uint32_t>(amount);
    const uint32_t high = static_cast<uint32_t>(amount >> 32) + (atomicAdd(&lows[slot], low) + low < low);
    if (high != 0) atomicAdd(&highs[slot], high);
    return true;
  }
};

template <class Index, class Values>
__global__ void __launch_bounds__(tuning::scatter::kCudaThreads, tuning::scatter::kBlocksPerSm)
    add_digits(const Index* index, Values values, int64_t count, Target target) {
  __shared__ SharedSums sums;
  for (uint32_t slot = threadIdx.x; slot < kSlots; slot += tuning::scatter::kCudaThreads) {
    sums.words[slot] = kFree;
    sums.lows[slot] = sums.highs[slot] = 0;
  }
  __syncthreads();

  const uint32_t plane_size = target.cells * target.width;
  // An odd step keeps a cell's planes in different slots.
  const uint32_t slot_step = plane_size | 1;
  const int64_t step = int64_t{gridDim.x} * tuning::scatter::kCudaThreads;
  const int64_t rows_of_step = step / target.width;
  const auto columns_of_step = static_cast<uint32_t>(step % target.width);
  int64_t row = global_thread() / target.width;
  auto column = static_cast<uint32_t>(global_thread() % target.width);
  for (int64_t first = global_thread(); first < count; first += tuning::scatter::kLoadsInFlight * step) {
    uint32_t places[tuning::scatter::kLoadsInFlight];
    std::decay_t<decltype(values[0])> loaded[tuning::scatter::kLoadsInFlight];
#pragma unroll
    for (int k = 0; k < tuning::scatter::kLoadsInFlight; ++k) {
      const bool is_there = first + k * step < count;
      const uint64_t cell = index[is_there ? row : 0] - target.first_cell;
      loaded[k] = values[is_there ? first + k * step : 0];
      places[k] =
          is_there && cell < target.cells ? static_cast<uint32_t>(cell) * target.width + column : kFree;
      column += columns_of_step;
      row += rows_of_step + (column >= target.width);
      if (column >= target.width) column -= target.width;
    }
#pragma unroll
    for (int k = 0; k < tuning::scatter::kLoadsInFlight; ++k) {
      if (places[k] == kFree) continue;
      for_each_digit(loaded[k], target.format, [&](int plane, int64_t amount) {
        const uint32_t word = plane * plane_size + places[k];
        if (!sums.add((plane * slot_step + places[k]) % kSlots, word, amount))
          atomicAdd(&target.planes[word], amount);
      });
    }
  }

  __syncthreads();
  for (uint32_t slot = threadIdx.x; slot < kSlots; slot += tuning::scatter::kCudaThreads) {
    if (sums.words[slot] != kFree)
      atomicAdd(&target.planes[sums.words[slot]], uint64_t{sums.highs[slot]} << 32 | sums.lows[slot]);
  }
}

template <class Index, class Values>
void launch_digits(const CudaScope& scope, const Index* index, Values values, int64_t count,
                   const Target& target) {
  const int64_t blocks =
      std::min<int64_t>(ceil_div(count, 4 * tuning::scatter::kLoadsInFlight * tuning::scatter::kCudaThreads),
                        scope.multiprocessors() * tuning::scatter::kBlocksPerSm);
  launch(scope, add_digits<Index, Values>, {blocks, tuning::scatter::kCudaThreads}, index, values, count,
         target);
}

void add_on_cuda(const Contributions& given, const FixedPoint& format, int64_t first_cell,
                 const Array& planes) {
  const CudaScope scope(given.device);
  const Target target{static_cast<unsigned long long*>(planes.raw_data()), format, first_cell,
                      static_cast<uint32_t>(planes.shape()[1]), static_cast<uint32_t>(given.width())};
  visit_contributions(given, [&](const auto* index, auto values) {
    launch_digits(scope, index, values, given.rows() * given.width(), target);
  });
}

__global__ void trap_outside(const int64_t* number, int64_t least, int64_t most) {
  if (*number >= least && *number <= most) return;
  printf("isokern: a scatter in a CUDA graph got an index or an offset that is out of range\n");
  __trap();
}

void assert_on_cuda(const Array& number, int64_t least, int64_t most) {
  launch(CudaScope(number.device()), trap_outside, {1, 1}, number.data<int64_t>(), least, most);
}

}  // namespace

ScatterKernels ScatterKernels::cuda() { return {add_on_cuda, assert_on_cuda}; }

}  // namespace isokern::detail::scatter
