#pragma once

#include <cstdint>

#include "ops/events/survey.hpp"

namespace isokern::detail {

struct TimeAxis {
  TimeRange accepted;
  int64_t origin;
  uint64_t span;
};

/// How a time axis follows from the range of the events' times, in a form that a GPU can apply. axis.cl says
/// the same, and reads this layout.
struct alignas(16) AxisRule {
  int64_t first;  ///< Unless it `takes_oldest`.
  int64_t last;   ///< Unless it `takes_newest`.
  /// If not 0, only this much time before the last counts.
  uint64_t window_us;
  /// The limit of an axis with bins. It is 0 for one without, whose origin is its last time and whose span
  /// is 1.
  uint64_t longest_span;
  uint32_t takes_oldest;
  uint32_t takes_newest;
  uint32_t excludes_last;

  ISOKERN_INLINE TimeAxis over(const TimeRange& times) const {
    TimeRange accepted{takes_oldest != 0 ? times.first : first, takes_newest != 0 ? times.last : last};
    const auto end = static_cast<uint64_t>(accepted.last);
    const uint64_t range = accepted.is_empty() ? 0 : end - accepted.first;
    if (window_us != 0 && range > window_us) accepted.first = static_cast<int64_t>(end - window_us);
    TimeAxis axis{accepted, accepted.last, 1};
    if (longest_span != 0) {
      axis.span = window_us != 0 ? window_us : (range > 0 ? range : 1);
      axis.origin = window_us != 0 ? static_cast<int64_t>(end - window_us) : accepted.first;
    }
    if (excludes_last != 0)
      axis.accepted = accepted.last == INT64_MIN ? TimeRange{} : TimeRange{accepted.first, accepted.last - 1};
    return axis;
  }

  ISOKERN_INLINE bool is_too_long(const TimeAxis& axis) const {
    return longest_span != 0 && axis.span > longest_span;
  }
};

}  // namespace isokern::detail
