#pragma once

#include "isokern/detail/cuda_warp.cuh"
#include "ops/events/grid/kernels.hpp"

namespace isokern::detail {

/// A Survey that blocks update with atomicMax. All zero bytes are the survey of nothing.
struct AtomicSurvey {
  static constexpr uint64_t kSign = uint64_t{1} << 63;

  unsigned long long earliest;
  unsigned long long latest;
  unsigned long long first_off_sensor;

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

  Survey decoded() const {
    return {{static_cast<int64_t>(~earliest ^ kSign), static_cast<int64_t>(latest ^ kSign)},
            static_cast<int64_t>(INT64_MAX - first_off_sensor)};
  }
};

/// What the kernels add to.
struct GridSums {
  unsigned long long* cells;  ///< (channels, height, width)
  AtomicSurvey* survey;

  __device__ void add(int64_t cell, int64_t amount) const { atomicAdd(cells + cell, amount); }
};

struct Event {
  int64_t t;
  uint16_t x;
  uint16_t y;
  uint8_t p;

  __device__ static Event load(const EventColumns& events, int64_t row) {
    return {__ldcs(events.t + row), __ldcs(events.x + row), __ldcs(events.y + row), __ldcs(events.p + row)};
  }

  /// Notes the event in `survey`, and tells whether it counts.
  __device__ __forceinline__ bool admit(const Binning& binning, int64_t index, Survey& survey) const {
    if (!binning.is_on_sensor(x, y)) {
      survey.include({{}, index});
      return false;
    }
    survey.times.include({t, t});
    return binning.accepted.contains(t);
  }
};

/// Calls `add(channel, amount)` for what an event gives to its pixel.
template <class Int, class AddToChannel>
__device__ __forceinline__ void share_out(const Binning& binning, Int offset, bool on,
                                          const AddToChannel& add) {
  if (binning.counts) return add(on ? 0 : binning.channels - 1, Int{1});
  const Binning::Place place = binning.place(offset);
  const auto second = static_cast<Int>(place.rest);
  const auto first = static_cast<Int>(binning.span) - second;
  if (place.bin < binning.channels) add(place.bin, on ? first : -first);
  if (place.bin + 1 < binning.channels) add(place.bin + 1, on ? second : -second);
}

/// Adds many events by way of shared memory, if they and the grid suit that; else returns false.
bool add_by_tiles(const CudaScope& scope, const Binning& binning, const EventColumns& events,
                  const GridSums& sums);

}  // namespace isokern::detail
