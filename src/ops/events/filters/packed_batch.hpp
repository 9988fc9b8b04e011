#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "isokern/events/batch.hpp"

namespace isokern::detail {

inline events::Batch batch_of(const events::Events& events) { return std::vector{events}; }

/// The columns that a filter has written, in the device's memory. The others are as they were.
struct Filtered {
  std::optional<Array> t{};
  std::optional<Array> x{};
  std::optional<Array> y{};
  std::optional<Array> p{};
  std::optional<events::Sensor> sensor{};
  /// Bytes that are not zero where an event stays. All stay, unless given.
  std::optional<Array> keeps{};
};

/// A batch's items end to end on the working device, so that a filter is one step over all their events.
class PackedBatch {
 public:
  /// It refers to `items`, and chooses the device. Throws InvalidArgument for an event off the sensor, unless
  /// it `allows_off_sensor`.
  PackedBatch(std::string_view operation, const events::Batch& items, const std::optional<Device>& device,
              bool allows_off_sensor = false);

  const Device& device() const { return device_; }
  const events::Events& events() const { return events_; }
  /// Where each item starts, and where the last ends.
  const std::vector<int64_t>& starts() const { return starts_; }

  /// A vector in the device's memory, with an element for each event.
  Array new_column(DType dtype) const { return Array::empty({events_.size()}, dtype, events_.device()); }
  /// Each event's item, as int32.
  Array item_column() const;
  /// A vector in the device's memory.
  template <class T>
  Array table_of(const std::vector<T>& values) const {
    return Array::from(values).to(events_.device());
  }
  /// Throws InvalidArgument unless an option has a value for each item, or one for all.
  void expect_for_each_item(std::string_view option, size_t values) const;

  /// The result, where the items are. `filter` is not called if there are no events.
  template <class Filter>
  events::Batch apply(const Filter& filter, std::optional<events::Sensor> sensor = {}) const {
    Filtered filtered = events_.size() > 0 ? filter() : Filtered{};
    filtered.sensor = sensor;
    return unpack(filtered);
  }

 private:
  void refuse_off_sensor() const;
  events::Batch unpack(const Filtered& filtered) const;

  std::string_view operation_;
  const events::Batch& items_;
  Device device_;
  std::vector<int64_t> starts_;
  events::Events events_;
};

}  // namespace isokern::detail
