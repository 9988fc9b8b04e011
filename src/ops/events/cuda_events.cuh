#pragma once

#include "isokern/detail/cuda_warp.cuh"
#include "ops/events/summary.hpp"

// What the CUDA kernels that read events share.
namespace isokern::detail {

__device__ inline Event load_event(const EventColumns& events, int64_t row) {
  return {__ldcs(events.t + row), __ldcs(events.x + row), __ldcs(events.y + row), __ldcs(events.p + row)};
}

/// The last lane gets the warp's summary.
__device__ inline Summary merged_in_warp(const Summary& summary) {
  const auto merge = [](Summary earlier, const Summary& later) {
    earlier.include(later);
    return earlier;
  };
  return warp_sweep_up(merge, summary);
}

/// One thread calls `publish` with the block's summary. The whole block calls this, and it is a barrier.
template <class Publish>
__device__ __forceinline__ void merge_in_block(Summary summary, const Publish& publish) {
  __shared__ Words<Summary> of_warps[kWarpSize];
  summary = merged_in_warp(summary);
  if (lane_index() == kWarpSize - 1) of_warps[warp_index()] = Words<Summary>::of(summary);
  __syncthreads();
  if (warp_index() != 0) return;
  summary = merged_in_warp(of_warps[lane_index() % warp_count()].value());
  if (lane_index() == kWarpSize - 1) publish(summary);
}

/// The keys, which blocks update with atomicMax.
struct AtomicSummary : SummaryKeys {
  /// Merges the threads' summaries into this one. The whole block calls this.
  __device__ void include(const Summary& own) {
    merge_in_block(own, [&](const Summary& summary) {
      atomicMax(&earliest, ~(summary.times.first ^ kSign));
      atomicMax(&latest, summary.times.last ^ kSign);
      if (summary.first_off_sensor != INT64_MAX)
        atomicMax(&first_off_sensor, INT64_MAX - summary.first_off_sensor);
    });
  }
};

/// The sum of the counts of the threads before this one. The whole block calls this.
__device__ inline int count_before(int count) {
  __shared__ int of_warps[kWarpSize];
  const auto add = [](int a, int b) { return a + b; };
  const int node = warp_sweep_up(add, count);
  if (lane_index() == kWarpSize - 1) of_warps[warp_index()] = node;
  __syncthreads();
  const int earlier_warps = warp_sweep_up(add, lane_index() < warp_index() ? of_warps[lane_index()] : 0);
  return warp_sweep_down(add, node, from_lane(earlier_warps, kWarpSize - 1));
}

inline constexpr int kSortThreads = 512;
inline constexpr int kMostTiles = kSortThreads - 1;
inline constexpr uint32_t kLeftOut = ~0U;

/// Sorts a block's records by tile in shared memory. The whole block calls all of this.
template <class Record, int kPerThread>
struct TileSort {
  static constexpr int kRecords = kSortThreads * kPerThread;

  int tile_counts[kSortThreads];
  uint4 sorted[kRecords * sizeof(Record) / sizeof(uint4)];

  __device__ void begin() {
    tile_counts[threadIdx.x] = 0;
    __syncthreads();
  }

  /// The tile, above the record's rank within it.
  __device__ uint32_t take_place(uint32_t tile) { return tile << 16 | atomicAdd(&tile_counts[tile], 1); }

  /// Follows a barrier. Where each tile starts, and the last one ends, goes to `starts`, `stride` apart.
  __device__ void finish(const Record (&records)[kPerThread], const uint32_t (&places)[kPerThread], int tiles,
                         uint16_t* starts, int stride, Record* output) {
    const int start = count_before(tile_counts[threadIdx.x]);
    tile_counts[threadIdx.x] = start;
    if (threadIdx.x <= tiles) starts[threadIdx.x * stride] = start;
    __syncthreads();
    ISOKERN_UNROLL
    for (int k = 0; k < kPerThread; ++k) {
      if (places[k] != kLeftOut)
        reinterpret_cast<Record*>(sorted)[tile_counts[places[k] >> 16] + (places[k] & 0xFFFF)] = records[k];
    }
    __syncthreads();
    const auto filled = static_cast<int>(ceil_div(tile_counts[tiles] * sizeof(Record), sizeof(uint4)));
    for (int i = threadIdx.x; i < filled; i += kSortThreads) reinterpret_cast<uint4*>(output)[i] = sorted[i];
  }
};

}  // namespace isokern::detail
