#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "core/sensor.hpp"
#include "isokern/events/picture.hpp"
#include "isokern/events/reader.hpp"
#include "isokern/events/representations.hpp"
#include "ops/events/columns.hpp"

namespace isokern::python {
namespace {

using namespace nb::literals;
using Columns = std::array<Borrowed, 4>;
using Size = std::pair<int64_t, int64_t>;
using Time = std::optional<int64_t>;
using Name = std::optional<std::string_view>;

events::Sensor sensor_of(const Size& size) { return detail::checked_sensor(size.first, size.second); }

events::Events events_of(const Columns& columns, const Size& sensor) {
  return {borrow(columns[0]), borrow(columns[1]), borrow(columns[2]), borrow(columns[3]), sensor_of(sensor)};
}

/// Column `index` in its stored form, or None if it has that form already.
nb::object stored_column(const GpuContext* gpu, const Borrowed& column, const Borrowed& t, char name) {
  const Array given = borrow(column);
  detail::check_event_column(name, given, borrow(t));
  if (given.is_contiguous() && given.dtype() == detail::event_column_dtype(name)) return nb::none();
  return compute(gpu, {}, [&] { return detail::stored_event_column(name, given); });
}

std::tuple<std::array<nb::object, 4>, Size, std::vector<std::string>> read_recording(
    const std::filesystem::path& path, const std::optional<std::string>& format,
    const std::optional<Size>& sensor) {
  std::vector<std::string> warnings;
  std::array<Array, 4> columns;
  Size size;
  run_released(nullptr, [&] {
    const events::Events stream =
        events::read(path, {format, sensor ? std::optional(sensor_of(*sensor)) : std::nullopt,
                            [&](const std::string& warning) { warnings.push_back(warning); }});
    columns = {stream.t(), stream.x(), stream.y(), stream.p()};
    size = {stream.sensor().width, stream.sensor().height};
  });
  return {{lend(columns[0]), lend(columns[1]), lend(columns[2]), lend(columns[3])}, size, warnings};
}

}  // namespace

void bind_events(nb::module_& module) {
  module.def("check_sensor", [](const Size& size) { sensor_of(size); }, "size"_a);
  module.def("stored_column", stored_column, "gpu"_a.none(), "column"_a.noconvert(), "t"_a.noconvert(),
             "name"_a);
  module.def("read_events", read_recording, "path"_a, "format"_a.none(), "sensor"_a.none());

  module.def(
      "count",
      [](const GpuContext* gpu, const Columns& columns, const std::optional<Borrowed>& out,
         const Size& sensor, bool by_polarity, bool normalize, Name dtype, std::string_view out_of_range,
         Time t_start, Time t_end, Name device) {
        return compute(gpu, out, [&] {
          const events::CountOptions options{normalize,
                                             dtype ? std::optional(parse_dtype(*dtype)) : std::nullopt,
                                             events::parse_out_of_range(out_of_range),
                                             t_start,
                                             t_end,
                                             device_named(device),
                                             borrow(out)};
          const events::Events stream = events_of(columns, sensor);
          return by_polarity ? events::polarity(stream, options) : events::count(stream, options);
        });
      },
      "gpu"_a.none(), "columns"_a.noconvert(), "out"_a.noconvert().none(), "sensor"_a, "by_polarity"_a,
      "normalize"_a, "dtype"_a.none(), "out_of_range"_a, "t_start"_a.none(), "t_end"_a.none(),
      "device"_a.none());

  module.def(
      "voxel_grid",
      [](const GpuContext* gpu, const Columns& columns, const std::optional<Borrowed>& out,
         const Size& sensor, std::optional<int> bins, int64_t window_us, std::string_view convention,
         std::string_view out_of_range, Time t_start, Time t_end, Name device) {
        return compute(gpu, out, [&] {
          return events::voxel_grid(
              events_of(columns, sensor),
              {bins, window_us, events::parse_convention(convention),
               events::parse_out_of_range(out_of_range), t_start, t_end, device_named(device), borrow(out)});
        });
      },
      "gpu"_a.none(), "columns"_a.noconvert(), "out"_a.noconvert().none(), "sensor"_a, "bins"_a.none(),
      "window_us"_a, "convention"_a, "out_of_range"_a, "t_start"_a.none(), "t_end"_a.none(),
      "device"_a.none());

  module.def(
      "write_png",
      [](const GpuContext* gpu, const Borrowed& representation, const std::filesystem::path& path,
         const std::vector<std::string>& labels) {
        run_released(gpu, [&] { events::write_png(path, borrow(representation), {labels}); });
      },
      "gpu"_a.none(), "representation"_a.noconvert(), "path"_a, "labels"_a);
}

}  // namespace isokern::python
