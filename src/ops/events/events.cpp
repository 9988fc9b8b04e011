#include "isokern/events/events.hpp"

#include <fmt/format.h>

#include <functional>
#include <numeric>

#include "core/dtypes.hpp"
#include "core/sensor.hpp"
#include "core/text.hpp"
#include "isokern/detail/math/arithmetic.hpp"
#include "isokern/detail/memory.hpp"
#include "ops/events/columns.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern::detail {
namespace {

DType event_column_dtype(char name) {
  if (name == 't') return DType::int64;
  return name == 'p' ? DType::int8 : DType::uint16;
}

bool has_stored_layout(char name, const Array& column) {
  return column.is_contiguous() && column.dtype() == event_column_dtype(name);
}

/// Looking on a GPU would wait for it, and converting does not.
bool is_known_to_be_bits(const Array& p) {
  if (p.device().is_gpu()) return false;
  const auto* bytes = static_cast<const uint8_t*>(p.raw_data());
  return std::accumulate(bytes, bytes + p.size(), uint8_t{0}, std::bit_or<uint8_t>()) <= 1;
}

/// A float goes by its bits, since a device may lack its precision or flush subnormals.
Traced stored_polarity(const Traced& p, DType /*to*/) {
  if (!is_float(p.dtype())) return p > 0;
  const Traced bits = p.bit_cast(dtype_holding(DTypeKind::signed_integer, itemsize(p.dtype())).value());
  return bits > 0 && !isnan(p);
}

Traced stored_time(const Traced& t, DType /*to*/) {
  return t.dtype() == DType::uint64 ? minimum(t, INT64_MAX) : t;
}

/// One that is negative or too large becomes a place that no sensor has.
Traced stored_coordinate(const Traced& x, DType /*to*/) {
  return minimum(x.astype(itemsize(x.dtype()) == 8 ? DType::uint64 : DType::uint32), UINT16_MAX);
}

}  // namespace

EventColumnPlan::EventColumnPlan(char column_name, const ArraySpec& column, int64_t rows)
    : name(column_name), result{column.shape, event_column_dtype(column_name)} {
  if (column.rank() != 1) {
    throw InvalidArgument(
        fmt::format("events: {} must be a vector, not of shape {}", name, format_shape(column.shape)));
  }
  if (column.shape[0] != rows)
    throw InvalidArgument(fmt::format("events: t has {} rows and {} has {}", rows, name, column.shape[0]));
  if (name == 'p' && is_complex(column.dtype))
    throw InvalidArgument(fmt::format("events: p must be real, not {}", dtype_name(column.dtype)));
  // A list with no elements has no dtype of its own, and NumPy calls it float64.
  if (name != 'p' && rows > 0 && !is_integral(column.dtype)) {
    throw InvalidArgument(fmt::format("events: {} must be integers{}, not {}", name,
                                      name == 't' ? " (microseconds)" : "", dtype_name(column.dtype)));
  }
}

void EventColumnPlan::run(const Array& column, const Array& output) const {
  if (output.size() == 0) return;
  if (name != 'p' && column.dtype() == output.dtype()) return copy(output, column);
  map_elements(output, column,
               name == 'p' ? stored_polarity : (name == 't' ? stored_time : stored_coordinate));
}

EventColumnPlan check_event_column(char name, const Array& column, const Array& t) {
  EventColumnPlan plan(name, spec_of(column), t.size());
  if (column.device() != t.device()) {
    throw InvalidArgument(fmt::format("events: t is on {} and {} on {}; put all columns on one device",
                                      t.device().name(), name, column.device().name()));
  }
  return plan;
}

bool is_stored_event_column(char name, const Array& column) {
  return has_stored_layout(name, column) && (name != 'p' || is_known_to_be_bits(column));
}

Array stored_event_column(char name, const Array& column) {
  if (is_stored_event_column(name, column)) return column;
  const EventColumnPlan plan(name, spec_of(column), column.size());
  Array stored = Array::empty(plan.result.shape, plan.result.dtype, column.device());
  plan.run(column, stored);
  return stored;
}

std::string describe_off_sensor(const events::Events& chunk, int64_t row, int64_t index) {
  const auto coordinate = [&](const Array& column) {
    const auto value = column.slice(row, row + 1).item<uint16_t>();
    return value == UINT16_MAX ? std::string("negative or above 65534") : std::to_string(value);
  };
  return fmt::format("event {} (x {}, y {}) is off the {}x{} sensor", index, coordinate(chunk.x()),
                     coordinate(chunk.y()), chunk.sensor().width, chunk.sensor().height);
}

void forbid_overlap(const Output& output, const events::Batch& items) {
  for (int64_t item = 0; item < items.size(); ++item) {
    const events::Events& stream = items.stream_of(item);
    if (item > 0 && &stream == &items.stream_of(0)) break;
    for (const Array* column : {&stream.t(), &stream.x(), &stream.y(), &stream.p()})
      output.forbid_overlap(*column);
  }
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
  return detail::has_stored_layout(name, column) ? column : detail::stored_event_column(name, column);
}

}  // namespace

Events::Events(const Array& t, const Array& x, const Array& y, const Array& p, Sensor sensor)
    : Events(detail::KnownPolarity{}, t, x, y, p, sensor) {
  if (p_.raw_data() == p.raw_data()) p_ = detail::stored_event_column('p', p_);
}

Events::Events(detail::KnownPolarity, const Array& t, const Array& x, const Array& y, const Array& p,
               Sensor sensor, const Window& window)
    : t_(stored('t', t, t)),
      x_(stored('x', x, t)),
      y_(stored('y', y, t)),
      p_(stored('p', p, t)),
      sensor_(detail::checked_sensor(sensor.width, sensor.height)),
      window_(window) {}

Events Events::with_window(const Window& window) const {
  Events framed = *this;
  framed.window_ = window;
  return framed;
}

Events Events::to(const Device& device) const {
  Events moved = *this;
  for (Array* column : {&moved.t_, &moved.x_, &moved.y_, &moved.p_}) *column = column->to(device);
  return moved;
}

Events Events::slice(int64_t begin, int64_t end) const {
  const auto rows = [&](const Array& column) { return column.slice(begin, end); };
  Events part(detail::KnownPolarity{}, rows(t_), rows(x_), rows(y_), rows(p_), sensor_);
  part.is_sorted_ = is_sorted_;
  return part;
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
  return {detail::KnownPolarity{}, joined(&Events::t), joined(&Events::x),
          joined(&Events::y),      joined(&Events::p), parts[0].sensor()};
}

}  // namespace isokern::events
