#pragma once

#include <vector>

#include "ops/events/windows/schedule.hpp"

namespace isokern::detail {

/// Whether events have been found to be in the order of time.
struct TimeOrder {
  static bool is_known(const events::Events& events) { return events.is_sorted_.holds(); }
  static void note(const events::Events& events) { events.is_sorted_.note(); }
};

struct SearchedTimes {
  std::vector<int64_t> limits;
  /// How many times are not after each limit.
  std::vector<int64_t> counts;
  /// Of the times in the last launch.
  WindowSchedule::Extent ends{};
};

int64_t most_times_in_launch(const Device& device);

/// Searches where the events are. Throws InvalidArgument if their times fall. Limits count `from_first` only
/// if one launch sees all times.
SearchedTimes search_times(const events::Events& events, std::vector<int64_t> limits,
                           bool from_first = false);

inline int64_t time_at(const events::Events& events, int64_t row) {
  return events.t().slice(row, row + 1).item<int64_t>();
}

}  // namespace isokern::detail
