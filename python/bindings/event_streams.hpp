#pragma once

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "core/sensor.hpp"
#include "isokern/events/windows.hpp"

// How events cross to and from Python.
namespace isokern::python {

using Size = std::pair<int64_t, int64_t>;
using Time = std::optional<int64_t>;
using Columns = std::array<Borrowed, 4>;
using WindowTimes = std::tuple<Time, Time, Time>;
using LentEvents = std::tuple<std::array<nb::object, 4>, Size, WindowTimes>;

inline events::Sensor sensor_of(const Size& size) { return detail::checked_sensor(size.first, size.second); }

inline events::Events events_of(const Columns& columns, const Size& sensor, const WindowTimes& window = {}) {
  const auto& [t, x, y, p] = columns;
  const auto& [t_start, t_end, span_us] = window;
  return {detail::KnownPolarity{},  borrow(t), borrow(x), borrow(y), borrow(p), sensor_of(sensor),
          {t_start, t_end, span_us}};
}

inline LentEvents lend(const events::Events& stream) {
  const auto& [t_start, t_end, span_us] = stream.window();
  return {{lend(stream.t()), lend(stream.x()), lend(stream.y()), lend(stream.p())},
          {stream.sensor().width, stream.sensor().height},
          {t_start, t_end, span_us}};
}

}  // namespace isokern::python
