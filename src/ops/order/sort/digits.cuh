#pragma once

#include <cstdint>

#include "isokern/detail/cuda_launch.cuh"

// A block's stable counting sort by one byte of its keys. A warp holds a stretch of the tile, of which each
// round takes the next 32 items.
namespace isokern::detail::order {

inline constexpr int kDigits = 256;

__device__ inline int lane() { return threadIdx.x % kWarpSize; }
__device__ inline int warp() { return threadIdx.x / kWarpSize; }

__device__ inline uint32_t digit_of(uint32_t key, int pass) { return __byte_perm(key, 0, 0x4440 + pass); }
__device__ inline uint32_t digit_of(uint64_t key, int pass) { return (key >> 8 * pass) & 0xFF; }

/// A bit for each byte that is not zero.
template <class Key>
__device__ uint32_t passes_for(Key differing, int bytes) {
  uint32_t passes = 0;
#pragma unroll
  for (int pass = 0; pass < sizeof(Key); ++pass) passes |= (digit_of(differing, pass) != 0) << pass;
  return passes & ((1 << bytes) - 1);
}

/// Calls `body` with an unsigned number of the elements' size, which a key holds.
template <class Key, class Body>
__device__ void with_element(int bytes, const Body& body) {
  if (sizeof(Key) == 8 || bytes == 4) return body(Key{});
  if constexpr (sizeof(Key) == 4) bytes == 2 ? body(uint16_t{}) : body(uint8_t{});
}

/// The lanes that have this one's digit. The instruction for that takes a turn for each distinct digit.
__device__ inline uint32_t lanes_with(uint32_t digit) {
  uint32_t same = kAllLanes;
#pragma unroll
  for (int bit = 0; bit < 8; ++bit) {
#if __CUDA_ARCH__ >= 1000
    // For Blackwell, the assembler runs out of predicates in the other form.
    const uint32_t agreeing = __ballot_sync(kAllLanes, digit >> bit & 1) ^ ((digit >> bit & 1) - 1);
#else
    uint32_t agreeing;
    asm volatile(
        "{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
        "  vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
        : "=r"(agreeing)
        : "r"(digit), "r"(1 << bit));
#endif
    same &= agreeing;
  }
  return same;
}

/// In shared memory. All threads call clear(), count() for their items, settle(), and place() for the same
/// items.
template <int kThreads>
class DigitCounters {
 public:
  /// Of the items with the digit that is the thread's number.
  struct Run {
    uint32_t start;
    uint32_t count;
  };

  __device__ void clear() {
#pragma unroll
    for (int digit = 0; digit < kDigits; digit += kWarpSize) counters_[warp()][digit + lane()] = 0;
    __syncwarp();
  }

  __device__ void count(uint32_t digit) { atomicAdd(&counters_[warp()][digit], 1); }

  /// The sum of the numbers of earlier threads, for the first kDigits threads.
  __device__ uint32_t sum_before(uint32_t number) {
    uint32_t sum = number;
    if (threadIdx.x < kDigits) {
#pragma unroll
      for (int step = 1; step < kWarpSize; step *= 2) {
        const uint32_t earlier = __shfl_up_sync(kAllLanes, sum, step);
        if (lane() >= step) sum += earlier;
      }
      if (lane() == kWarpSize - 1) totals_[warp()] = sum;
    }
    __syncthreads();
#pragma unroll
    for (int other = 0; other < kDigits / kWarpSize - 1; ++other) sum += other < warp() ? totals_[other] : 0;
    return sum - number;
  }

  /// Turns the counts into places. `announce` hears the run's count as soon as it is known.
  template <class Announce>
  __device__ Run settle(const Announce& announce) {
    __syncthreads();
    Run run{};
    if (threadIdx.x < kDigits) {
#pragma unroll
      for (const auto& counters : counters_) run.count += counters[threadIdx.x];
      announce(run.count);
    }
    run.start = sum_before(run.count);
    if (threadIdx.x < kDigits) {
      uint32_t next = run.start;
#pragma unroll
      for (auto& counters : counters_) {
        const uint32_t count = counters[threadIdx.x];
        counters[threadIdx.x] = next;
        next += count;
      }
    }
    __syncthreads();
    return run;
  }

  __device__ uint32_t place(uint32_t digit) {
    const uint32_t same = lanes_with(digit);
    const int last = kWarpSize - 1 - __clz(same);
    const uint32_t before = __popc(same & ((1U << lane()) - 1));
    uint32_t first = 0;
    if (lane() == last) first = atomicAdd(&counters_[warp()][digit], before + 1);
    __syncwarp();
    return __shfl_sync(kAllLanes, first, last) + before;
  }

 private:
  uint32_t counters_[kThreads / kWarpSize][kDigits];
  uint32_t totals_[kDigits / kWarpSize];
};

template <class Layout>
__device__ Layout& shared_as() {
  extern __shared__ uint4 tile_memory[];
  return *reinterpret_cast<Layout*>(tile_memory);
}

}  // namespace isokern::detail::order
