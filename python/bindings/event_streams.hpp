#pragma once

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "core/sensor.hpp"
#include "isokern/events/windows.hpp"

// How events cross to and from Python.
namespace isokern::python {

using Size = std::pair<int64_t, int64_t>;
using Time = std::optional<int64_t>;
using Columns = std::array<Borrowed, 4>;
using LentEvents = std::pair<std::array<nb::object, 4>, Size>;

inline events::Sensor sensor_of(const Size& size) { return detail::checked_sensor(size.first, size.second); }

inline events::Events events_of(const Columns& columns, const Size& sensor) {
  return {borrow(columns[0]), borrow(columns[1]), borrow(columns[2]), borrow(columns[3]), sensor_of(sensor)};
}

inline LentEvents lend(const events::Events& stream) {
  return {{lend(stream.t()), lend(stream.x()), lend(stream.y()), lend(stream.p())},
          {stream.sensor().width, stream.sensor().height}};
}

}  // namespace isokern::python
