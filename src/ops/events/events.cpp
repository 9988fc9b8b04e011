#include "isokern/events/events.hpp"

#include <fmt/format.h>

#include "core/dtypes.hpp"
#include "core/sensor.hpp"
#include "core/text.hpp"
#include "ops/arrays/copy/convert.hpp"

namespace isokern::events {
namespace {

const Array& checked_column(char name, const Array& column, const Array& t) {
  if (column.rank() != 1) {
    throw InvalidArgument(fmt::format("events: {} must be a vector, not of shape {}", name,
                                      detail::format_shape(column.shape())));
  }
  if (column.size() != t.size()) {
    throw InvalidArgument(fmt::format("events: t has {} rows and {} has {}", t.size(), name, column.size()));
  }
  if (column.device() != t.device()) {
    throw InvalidArgument(fmt::format("events: t is on {} and {} on {}; put all columns on one device",
                                      t.device().name(), name, column.device().name()));
  }
  // A list with no elements has no dtype of its own, and NumPy calls it float64.
  if (name != 'p' && column.size() > 0 && detail::is_float(column.dtype())) {
    throw InvalidArgument(fmt::format("events: {} must be integers{}, not {}", name,
                                      name == 't' ? " (microseconds)" : "", dtype_name(column.dtype())));
  }
  return column;
}

}  // namespace

Events::Events(const Array& t, const Array& x, const Array& y, const Array& p, Sensor sensor)
    : t_(detail::saturated_int64(checked_column('t', t, t))),
      x_(detail::saturated_uint16(checked_column('x', x, t))),
      y_(detail::saturated_uint16(checked_column('y', y, t))),
      p_(detail::positive_flags(checked_column('p', p, t))),
      sensor_(detail::checked_sensor(sensor.width, sensor.height)) {}

Events Events::to(const Device& device) const {
  return {t_.to(device), x_.to(device), y_.to(device), p_.to(device), sensor_};
}

Events Events::slice(int64_t begin, int64_t end) const {
  return {t_.slice(begin, end), x_.slice(begin, end), y_.slice(begin, end), p_.slice(begin, end), sensor_};
}

}  // namespace isokern::events
