#include "isokern/events/events.hpp"

#include <fmt/format.h>

#include "core/dtypes.hpp"
#include "core/sensor.hpp"
#include "core/text.hpp"
#include "isokern/detail/memory.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/events/columns.hpp"

namespace isokern::detail {

void check_event_column(char name, const Array& column, const Array& t) {
  if (column.rank() != 1) {
    throw InvalidArgument(
        fmt::format("events: {} must be a vector, not of shape {}", name, format_shape(column.shape())));
  }
  if (column.size() != t.size()) {
    throw InvalidArgument(fmt::format("events: t has {} rows and {} has {}", t.size(), name, column.size()));
  }
  if (column.device() != t.device()) {
    throw InvalidArgument(fmt::format("events: t is on {} and {} on {}; put all columns on one device",
                                      t.device().name(), name, column.device().name()));
  }
  // A list with no elements has no dtype of its own, and NumPy calls it float64.
  if (name != 'p' && column.size() > 0 && is_float(column.dtype())) {
    throw InvalidArgument(fmt::format("events: {} must be integers{}, not {}", name,
                                      name == 't' ? " (microseconds)" : "", dtype_name(column.dtype())));
  }
}

DType event_column_dtype(char name) {
  if (name == 't') return DType::int64;
  return name == 'p' ? DType::uint8 : DType::uint16;
}

Array stored_event_column(char name, const Array& column) {
  if (name == 't') return saturated_int64(column);
  return name == 'p' ? positive_flags(column) : saturated_uint16(column);
}

void check_alike(std::string_view operation, std::span<const events::Events> streams) {
  if (streams.empty()) throw InvalidArgument(fmt::format("{}: the list of events is empty", operation));
  const auto described = [](const events::Events& stream) {
    return fmt::format("of a {}x{} sensor on {}", stream.sensor().width, stream.sensor().height,
                       stream.device().name());
  };
  for (const events::Events& stream : streams) {
    if (stream.sensor() == streams[0].sensor() && stream.device() == streams[0].device()) continue;
    throw InvalidArgument(fmt::format("{}: item {} is {}, and item 0 {}; give all one size and one device",
                                      operation, &stream - streams.data(), described(stream),
                                      described(streams[0])));
  }
}

}  // namespace isokern::detail

namespace isokern::events {
namespace {

Array stored(char name, const Array& column, const Array& t) {
  detail::check_event_column(name, column, t);
  return detail::stored_event_column(name, column);
}

}  // namespace

Events::Events(const Array& t, const Array& x, const Array& y, const Array& p, Sensor sensor)
    : t_(stored('t', t, t)),
      x_(stored('x', x, t)),
      y_(stored('y', y, t)),
      p_(stored('p', p, t)),
      sensor_(detail::checked_sensor(sensor.width, sensor.height)) {}

Events Events::to(const Device& device) const {
  return {t_.to(device), x_.to(device), y_.to(device), p_.to(device), sensor_};
}

Events Events::slice(int64_t begin, int64_t end) const {
  return {t_.slice(begin, end), x_.slice(begin, end), y_.slice(begin, end), p_.slice(begin, end), sensor_};
}

Events concatenate(std::span<const Events> parts) {
  detail::check_alike("concatenate", parts);
  int64_t size = 0;
  for (const Events& part : parts) size += part.size();
  const Device& device = parts[0].device();
  const auto joined = [&](const Array& (Events::*column)() const) {
    Array all = Array::empty({size}, (parts[0].*column)().dtype(), device);
    auto* next = static_cast<char*>(all.raw_data());
    for (const Events& part : parts) {
      const Array& values = (part.*column)();
      if (values.size() > 0) detail::transfer(device, next, device, values.raw_data(), values.size_bytes());
      next += values.size_bytes();
    }
    return all;
  };
  return {joined(&Events::t), joined(&Events::x), joined(&Events::y), joined(&Events::p), parts[0].sensor()};
}

}  // namespace isokern::events
