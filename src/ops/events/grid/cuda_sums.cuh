#pragma once

#include "isokern/detail/cuda_warp.cuh"
#include "ops/events/grid/kernels.hpp"

namespace isokern::detail {

/// The keys, which blocks update with atomicMax.
struct AtomicSurvey : SurveyKeys {
  /// Merges the threads' surveys into this one. The whole block calls this.
  __device__ void include(Survey survey) {
    __shared__ Words<Survey> of_warps[kWarpSize];
    const auto merge = [](Survey earlier, const Survey& later) {
      earlier.include(later);
      return earlier;
    };
    survey = warp_sweep_up(merge, survey);
    if (lane_index() == kWarpSize - 1) of_warps[warp_index()] = Words<Survey>::of(survey);
    __syncthreads();
    if (warp_index() != 0) return;
    survey = warp_sweep_up(merge, of_warps[lane_index() % warp_count()].value());
    if (lane_index() != kWarpSize - 1) return;
    atomicMax(&earliest, ~(survey.times.first ^ kSign));
    atomicMax(&latest, survey.times.last ^ kSign);
    if (survey.first_off_sensor != INT64_MAX)
      atomicMax(&first_off_sensor, INT64_MAX - survey.first_off_sensor);
  }
};

/// What the kernels add to.
struct GridSums {
  unsigned long long* cells;  ///< (channels, height, width)
  AtomicSurvey* survey;

  __device__ void add(int64_t cell, int64_t amount) const { atomicAdd(cells + cell, amount); }
};

__device__ inline Event load_event(const EventColumns& events, int64_t row) {
  return {__ldcs(events.t + row), __ldcs(events.x + row), __ldcs(events.y + row), __ldcs(events.p + row)};
}

/// Adds many events by way of shared memory, if they and the grid suit that; else returns false.
bool add_by_tiles(const CudaScope& scope, const Binning& binning, const EventColumns& events,
                  const GridSums& sums);

}  // namespace isokern::detail
