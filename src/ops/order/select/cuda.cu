#include "isokern/detail/cuda_launch.cuh"
#include "ops/order/keys.hpp"
#include "ops/order/select/kernels.hpp"
#include "ops/order/tuning.hpp"

namespace isokern::detail::order {
namespace {

// A warp has a tile, and each of its lanes one word of the bits.
constexpr int kTile = kWarpSize * kWarpSize;

__device__ uint32_t sum_up_to_lane(uint32_t number, int lane) {
#pragma unroll
  for (int step = 1; step < kWarpSize; step *= 2) {
    const uint32_t earlier = __shfl_up_sync(kAllLanes, number, step);
    if (lane >= step) number += earlier;
  }
  return number;
}

/// A bit for each of four bytes that is not zero.
__device__ uint32_t bits_of(uint32_t flags) { return (__vsetne4(flags, 0) * 0x1020'4080) >> 28; }

__device__ uint32_t bits_of(uint4 flags) {
  return bits_of(flags.x) | bits_of(flags.y) << 4 | bits_of(flags.z) << 8 | bits_of(flags.w) << 12;
}

__global__ void __launch_bounds__(tuning::select::kCudaThreads)
    mark_tiles(const uint8_t* flags, Marks marks) {
  const int64_t tile = global_thread() / kWarpSize;
  const int lane = threadIdx.x % kWarpSize;
  const int64_t left = marks.size - tile * kTile;
  if (left <= 0) return;
  flags += tile * kTile;
  uint32_t bits = 0;
  if (left >= kTile && reinterpret_cast<uintptr_t>(flags) % sizeof(uint4) == 0) {
    const uint4* own = reinterpret_cast<const uint4*>(flags) + 2 * lane;
    bits = bits_of(own[0]) | bits_of(own[1]) << 16;
  } else {
#pragma unroll 8
    for (int i = lane; i < kTile; i += kWarpSize) {
      const uint32_t word = __ballot_sync(kAllLanes, i < left && flags[i] != 0);
      if (i / kWarpSize == lane) bits = word;
    }
  }
  marks.bits[global_thread()] = bits;
  const uint32_t count = sum_up_to_lane(__popc(bits), lane);
  if (lane == kWarpSize - 1) marks.counts[tile] = count;
}

template <class Word>
__global__ void __launch_bounds__(tuning::select::kCudaThreads)
    gather_tiles(Marks marks, const Word* elements, int64_t first_index, Word* chosen) {
  const int64_t tile = global_thread() / kWarpSize;
  const int lane = threadIdx.x % kWarpSize;
  if (tile * kTile >= marks.size) return;
  const uint32_t own_bits = marks.bits[global_thread()];
  chosen += tile > 0 ? marks.counts[tile - 1] : 0;
  const int64_t own = tile * kTile + lane;
  for (int round = 0; round < kWarpSize; round += tuning::select::kLoadsInFlight) {
    uint32_t bits[tuning::select::kLoadsInFlight];
    Word words[tuning::select::kLoadsInFlight];
#pragma unroll
    for (int k = 0; k < tuning::select::kLoadsInFlight; ++k) {
      const int64_t index = own + (round + k) * kWarpSize;
      bits[k] = __shfl_sync(kAllLanes, own_bits, round + k);
      words[k] = (bits[k] >> lane & 1) != 0 && elements != nullptr ? elements[index] : first_index + index;
    }
#pragma unroll
    for (int k = 0; k < tuning::select::kLoadsInFlight; ++k) {
      if ((bits[k] >> lane & 1) != 0) chosen[__popc(bits[k] & ((1U << lane) - 1))] = words[k];
      chosen += __popc(bits[k]);
    }
  }
}

LaunchShape warps_for(const Marks& marks) {
  return {ceil_div(marks.size, tuning::select::kCudaThreads * kWarpSize), tuning::select::kCudaThreads};
}

void launch_marking(const Device& device, const uint8_t* flags, const Marks& marks) {
  launch(CudaScope(device), mark_tiles, warps_for(marks), flags, marks);
}

void launch_gathering(const Device& device, const Marks& marks, const void* elements, int64_t bytes,
                      int64_t first_index, void* chosen) {
  visit_word(bytes, [&]<class Word>(Word) {
    launch(CudaScope(device), gather_tiles<Word>, warps_for(marks), marks, static_cast<const Word*>(elements),
           first_index, static_cast<Word*>(chosen));
  });
}

}  // namespace

SelectKernels SelectKernels::cuda() { return {kTile, launch_marking, launch_gathering}; }

}  // namespace isokern::detail::order
