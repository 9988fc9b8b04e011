#pragma once

#include <cstdint>
#include <memory>

#include "isokern/detail/portability.hpp"
#include "isokern/device.hpp"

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
struct Survey {
  TimeRange times;  ///< Of the events on the sensor.
  int64_t first_off_sensor = INT64_MAX;

  ISOKERN_INLINE void include(const Survey& other) {
    times.include(other.times);
    if (other.first_off_sensor < first_off_sensor) first_off_sensor = other.first_off_sensor;
  }
};

/// A Survey as three maxima, for GPUs. All zero bytes are the survey of nothing.
struct SurveyKeys {
  static constexpr uint64_t kSign = uint64_t{1} << 63;

  unsigned long long earliest;
  unsigned long long latest;
  unsigned long long first_off_sensor;

  Survey decoded() const {
    return {{static_cast<int64_t>(~earliest ^ kSign), static_cast<int64_t>(latest ^ kSign)},
            static_cast<int64_t>(INT64_MAX - first_off_sensor)};
  }
};

/// How events fall on cells. An event at `offset` from the origin has the position
/// `offset * steps / span`, and gives integer shares of `span` to the two channels around it.
struct Binning {
  int width = 0;
  int height = 0;
  int channels = 0;
  /// Instead, an event adds 1: to channel 1 if there is one and the event is OFF, else to channel 0.
  bool counts = false;
  TimeRange accepted{};
  int64_t origin = 0;
  int64_t span = 1;
  int steps = 0;
  float inverse_span = 1;

  struct Place {
    int bin;
    int64_t rest;  ///< The next bin's share.
  };

  ISOKERN_INLINE int64_t pixels() const { return int64_t{width} * height; }
  ISOKERN_INLINE bool is_on_sensor(int x, int y) const { return x < width && y < height; }
  ISOKERN_INLINE int64_t offset_of(int64_t t) const {
    return static_cast<int64_t>(static_cast<uint64_t>(t) - static_cast<uint64_t>(origin));
  }

  /// There are few bins, so a float quotient is off by one at most. `Int` holds `span * (steps + 2)`.
  template <class Int>
  ISOKERN_INLINE Place place(Int offset) const {
    const Int position = offset * steps;
    const auto whole = static_cast<Int>(span);
    int bin = static_cast<int>(static_cast<float>(position) * inverse_span);
    Int rest = position - bin * whole;
    const int correction = (rest >= whole ? 1 : 0) - (rest < 0 ? 1 : 0);
    bin += correction;
    rest -= correction * whole;
    return {bin, rest};
  }

  ISOKERN_INLINE float voxel(int64_t sum) const {
    return sum == 0 ? 0.0F : static_cast<float>(static_cast<double>(sum) / static_cast<double>(span));
  }

  /// Whether positions fit 32 bits.
  bool is_narrow() const { return span <= INT32_MAX / (steps + 2); }

  bool operator==(const Binning&) const = default;
};

/// Calls `add(channel, amount)` for what an event gives to its pixel.
template <class Int, class AddToChannel>
ISOKERN_INLINE void share_out(const Binning& binning, Int offset, bool on, const AddToChannel& add) {
  if (binning.counts) return add(on ? 0 : binning.channels - 1, Int{1});
  const Binning::Place place = binning.place(offset);
  const auto second = static_cast<Int>(place.rest);
  const auto first = static_cast<Int>(binning.span) - second;
  if (place.bin < binning.channels) add(place.bin, on ? first : -first);
  if (place.bin + 1 < binning.channels) add(place.bin + 1, on ? second : -second);
}

struct Event {
  int64_t t;
  uint16_t x;
  uint16_t y;
  uint8_t p;

  /// Notes the event in `survey`, and tells whether it counts.
  ISOKERN_INLINE bool admit(const Binning& binning, int64_t index, Survey& survey) const {
    if (!binning.is_on_sensor(x, y)) {
      survey.include({{}, index});
      return false;
    }
    survey.times.include({t, t});
    return binning.accepted.contains(t);
  }
};

/// Rows of events in the working device's memory.
struct EventColumns {
  const int64_t* t;
  const uint16_t* x;
  const uint16_t* y;
  const uint8_t* p;
  int64_t count;
  int64_t first_index;  ///< Of the first row, in the whole stream.

  EventColumns slice(int64_t first, int64_t rows) const {
    return {t + first, x + first, y + first, p + first, rows, first_index + first};
  }
};

/// Exact sums for each cell.
class Grid {
 public:
  virtual ~Grid() = default;

  virtual void add(const EventColumns& events) = 0;
  /// Waits for the events added so far.
  virtual Survey survey() = 0;
  /// Writes uint64 counts, or float32 voxels, in the working device's memory.
  virtual void write(void* output) = 0;
};

struct GridKernels {
  std::unique_ptr<Grid> (*make)(const Device& device, const Binning& binning);

  /// The extremes of `count` times, at least one, in the device's memory.
  TimeRange (*range)(const Device& device, const int64_t* times, int64_t count);

  static GridKernels cpu();
  static GridKernels cuda();
  static GridKernels jit();
};

}  // namespace isokern::detail
