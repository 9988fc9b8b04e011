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
using Columns = std::array<Given, 4>;
using WindowTimes = std::tuple<Time, Time, Time>;
using GivenEvents = std::tuple<Columns, Size, WindowTimes>;
using LentEvents = std::tuple<std::array<nb::object, 4>, Size, WindowTimes>;

inline events::Sensor sensor_of(const Size& size) { return detail::checked_sensor(size.first, size.second); }

/// The columns have their stored form, so this is no work for a device.
inline events::Events read_events(Call& call, const GivenEvents& given) {
  const auto& [t, x, y, p] = get<0>(given);
  const auto& [t_start, t_end, span_us] = get<2>(given);
  return {detail::KnownPolarity{},
          call.read(t),
          call.read(x),
          call.read(y),
          call.read(p),
          sensor_of(get<1>(given)),
          {t_start, t_end, span_us}};
}

/// `convert` makes Python's array of a column.
template <class Convert>
LentEvents lend(const events::Events& stream, const Convert& convert) {
  const auto& [t_start, t_end, span_us] = stream.window();
  return {{convert(stream.t()), convert(stream.x()), convert(stream.y()), convert(stream.p())},
          {stream.sensor().width, stream.sensor().height},
          {t_start, t_end, span_us}};
}

}  // namespace isokern::python
