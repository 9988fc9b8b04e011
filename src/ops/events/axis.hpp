#pragma once

#include <cstdint>

#include "math/wide.hpp"
#include "ops/events/summary.hpp"

namespace isokern::detail {

namespace dialect::time_axis {

using u64 = uint64_t;
PORTABLE u64 widen(u32 word) { return word; }

#include "ops/events/axis.cl"

}  // namespace dialect::time_axis

struct TimeAxis {
  TimeRange accepted;
  int64_t origin;
  uint64_t span;
  bool is_too_long;
};

/// How a time axis follows from the range of the events' times, in a form that a GPU can apply. batch.cl
/// reads this layout too.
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
    using dialect::as_signed;
    const auto axis = dialect::time_axis::axis_between(takes_oldest != 0 ? times.first : first,
                                                       takes_newest != 0 ? times.last : last, window_us,
                                                       longest_span, excludes_last != 0);
    return {
        {as_signed(axis.first), as_signed(axis.last)}, as_signed(axis.origin), axis.span, axis.is_too_long};
  }
};

}  // namespace isokern::detail
