#pragma once

#include <algorithm>

#include "isokern/detail/threads.hpp"
#include "ops/events/grid/runs.hpp"
#include "ops/events/tuning.hpp"

// How the CPU's grids read events.
namespace isokern::detail {

/// Narrow cells halve the memory that events scatter over, and up to this span a wrap is rare enough to be
/// cheap.
inline bool has_narrow_voxels(const Binning& binning) {
  return binning.is_narrow() && binning.span <= 1 << 22;
}

inline bool offsets_fit_32_bits(const Binning& binning, const TimeRange& times) {
  if (binning.rule != Rule::latest && binning.rule != Rule::mean) return binning.is_narrow();
  return binning.decay.right == 0 && static_cast<uint64_t>(binning.origin) - times.first <= INT32_MAX;
}

/// The part of `events` that is the task's, of so many. It starts with a run.
inline EventColumns share_of(const EventColumns& events, int64_t task, int64_t tasks) {
  const int64_t share = ceil_div(events.count, tasks * tuning::grid::kRunEvents) * tuning::grid::kRunEvents;
  const int64_t first = std::min(task * share, events.count);
  return events.slice(first, std::min(share, events.count - first));
}

/// Summarises the events, and places those that count in planes that are `pitch` cells apart. A run that is
/// wholly on the sensor and in the accepted times goes to `take_run(placed, times)`, and any other event to
/// `take_event(pixel, offset, on)`.
template <class TakeRun, class TakeEvent>
Summary place_events(const Binning binning, int64_t pitch, const EventColumns events, const TakeRun& take_run,
                     const TakeEvent& take_event) {
  const RunKernels runs = RunKernels::best();
  const TimeRange& accepted = binning.accepted;
  Summary summary;
  for (int64_t first = 0; first < events.count; first += tuning::grid::kRunEvents) {
    if (first % (1 << 20) == 0 && first > 0) InterruptScope::poll();
    const EventColumns run = events.slice(first, std::min(tuning::grid::kRunEvents, events.count - first));
    if (run.count == tuning::grid::kRunEvents && runs.greatest(run.x) < binning.width &&
        runs.greatest(run.y) < binning.height) {
      const TimeRange times = runs.range(run.t);
      summary.times.include(times);
      if (times.last < accepted.first || times.first > accepted.last) continue;
      if (accepted.contains(times.first) && accepted.contains(times.last) &&
          offsets_fit_32_bits(binning, times)) {
        PlacedRun placed;
        runs.place(binning, static_cast<uint32_t>(pitch), run, placed);
        take_run(placed, times);
        continue;
      }
    }
    for (int64_t row = 0; row < run.count; ++row) {
      const Event event{run.t[row], run.x[row], run.y[row], run.p[row]};
      if (binning.admit(event, run.first_index + row, summary))
        take_event(int64_t{event.y} * binning.width + event.x, binning.offset_of(event.t), event.p > 0);
    }
  }
  return summary;
}

}  // namespace isokern::detail
