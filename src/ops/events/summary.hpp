#pragma once

#include <cstdint>

#include "isokern/detail/portability.hpp"
#include "isokern/events/events.hpp"

// Events as kernels read them, and what a pass over them learns.
namespace isokern::detail {

struct TimeRange {
  int64_t first = INT64_MAX;
  int64_t last = INT64_MIN;

  ISOKERN_INLINE bool is_empty() const { return first > last; }
  ISOKERN_INLINE bool contains(int64_t t) const { return t >= first && t <= last; }
  ISOKERN_INLINE void include(const TimeRange& other) {
    first = other.first < first ? other.first : first;
    last = other.last > last ? other.last : last;
  }
  bool operator==(const TimeRange&) const = default;
};

/// What a pass learns about the events, those that it leaves out included.
struct Summary {
  TimeRange times;  ///< Of the events on the sensor.
  int64_t first_off_sensor = INT64_MAX;

  ISOKERN_INLINE void include(const Summary& other) {
    times.include(other.times);
    if (other.first_off_sensor < first_off_sensor) first_off_sensor = other.first_off_sensor;
  }
};

/// A Summary as three maxima, for GPUs. All zero bytes are the summary of nothing.
struct SummaryKeys {
  static constexpr uint64_t kSign = uint64_t{1} << 63;

  unsigned long long earliest;
  unsigned long long latest;
  unsigned long long first_off_sensor;

  Summary decoded() const {
    return {{static_cast<int64_t>(~earliest ^ kSign), static_cast<int64_t>(latest ^ kSign)},
            static_cast<int64_t>(INT64_MAX - first_off_sensor)};
  }
};

struct Event {
  int64_t t;
  uint16_t x;
  uint16_t y;
  int8_t p;  ///< Above 0 is ON: a user may have written -1 into the column.

  /// Notes the event in `summary`, and tells whether it is on the sensor.
  ISOKERN_INLINE bool admit(int width, int height, int64_t index, Summary& summary) const {
    if (x >= width || y >= height) {
      summary.include({{}, index});
      return false;
    }
    summary.times.include({t, t});
    return true;
  }
};

/// Rows of events in the working device's memory.
struct EventColumns {
  const int64_t* t;
  const uint16_t* x;
  const uint16_t* y;
  const int8_t* p;
  int64_t count;
  int64_t first_index;  ///< Of the first row, in the whole stream.

  static EventColumns of(const events::Events& events) {
    return {events.t().data<int64_t>(),
            events.x().data<uint16_t>(),
            events.y().data<uint16_t>(),
            events.p().data<int8_t>(),
            events.size(),
            0};
  }

  EventColumns slice(int64_t first, int64_t rows) const {
    return {t + first, x + first, y + first, p + first, rows, first_index + first};
  }
};

}  // namespace isokern::detail
