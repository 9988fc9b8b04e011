#pragma once

#include <cstdint>
#include <optional>

#include "isokern/events/windows.hpp"

namespace isokern::detail {

/// Where checked WindowOptions put each window, on an axis of times or of rows.
class WindowSchedule {
 public:
  /// The end is included, so that a window can reach the last time there is.
  struct Extent {
    int64_t first;
    int64_t last;
    bool is_empty = false;

    /// An end past int64 becomes its largest value.
    events::Edges edges() const { return {first, is_empty || last == INT64_MAX ? last : last + 1}; }
  };

  explicit WindowSchedule(events::WindowOptions options);

  bool is_by_time() const { return !options_.count; }
  std::optional<int64_t> span_us() const { return options_.span_us; }
  /// Whether the caller listed the windows, so that their number does not depend on the events.
  bool is_listed() const { return options_.starts_us || options_.edges_us; }
  bool starts_at_first_event() const { return !is_listed() && !options_.start_us; }
  /// For a reader that cannot go back. Throws InvalidArgument.
  void expect_rising_starts() const;

  /// The windows of a stream whose first and last events are at these positions, if it has any.
  /// Throws InvalidArgument past the limit.
  int64_t size(std::optional<Extent> stream) const;
  Extent extent(int64_t window, int64_t stream_first) const;

 private:
  int64_t step() const;

  events::WindowOptions options_;
};

/// Throws the InvalidArgument for the first event whose time falls.
[[noreturn]] void refuse_step_back(int64_t index, int64_t before, int64_t time);

}  // namespace isokern::detail
