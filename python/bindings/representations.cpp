#include "isokern/events/representations.hpp"

#include <functional>

#include "event_streams.hpp"
#include "ops/events/partial/cells.hpp"
#include "ranks.hpp"

namespace isokern::python {
namespace {

using namespace nb::literals;

/// The options that all representations have.
struct Selection {
  events::OutOfRange out_of_range;
  Time t_start;
  Time t_end;
  std::optional<Device> device;
  std::optional<Array> out;
};

/// A function with its own options set.
struct Representation {
  std::function<Array(const events::Input&, const Selection&)> render;
};

template <class Options>
Representation with(Array (*function)(const events::Input&, const Options&), const Options& own) {
  return {[=](const events::Input& input, const Selection& selection) {
    Options options = own;
    options.out_of_range = selection.out_of_range;
    options.t_start = selection.t_start;
    options.t_end = selection.t_end;
    options.device = selection.device;
    options.out = selection.out;
    return function(input, options);
  }};
}

/// Rows or edges from int64 of shape (windows, 2).
template <class Pair>
std::vector<Pair> pairs_in(const std::optional<Borrowed>& given) {
  if (!given) return {};
  const Array table = borrow(*given).contiguous();
  const auto* first = reinterpret_cast<const Pair*>(table.data<int64_t>());
  return {first, first + table.size() / 2};
}

/// One stream, its windows if there are `rows`, or else a list of streams.
nb::object render(const Representation& representation, const GpuContext* gpu,
                  const std::vector<Columns>& columns, const std::vector<Size>& sensors,
                  const std::vector<WindowTimes>& windows, bool is_list, const std::optional<Borrowed>& rows,
                  const std::optional<Borrowed>& edges, Time span_us, nb::list warnings,
                  const std::optional<Borrowed>& out, std::string_view out_of_range, Time t_start, Time t_end,
                  Name device) {
  std::string warning;
  nb::object result = compute(gpu, out, [&] {
    const Selection selection{events::parse_out_of_range(out_of_range), t_start, t_end, device_named(device),
                              borrow(out)};
    std::vector<events::Events> streams;
    streams.reserve(columns.size());
    for (const Columns& stream : columns)
      streams.push_back(events_of(stream, sensors.at(streams.size()), windows.at(streams.size())));
    if (is_list) return representation.render(streams, selection);
    if (!rows)
      return representation.render({streams.at(0), [&](const std::string& text) { warning = text; }},
                                   selection);
    return representation.render(
        events::Batch(streams.at(0), pairs_in<events::Rows>(rows), span_us, pairs_in<events::Edges>(edges)),
        selection);
  });
  if (!warning.empty()) warnings.append(warning);
  return result;
}

events::PartialGrid partial(const Representation& representation, const GpuContext* gpu,
                            const Columns& columns, const Size& sensor, const WindowTimes& window,
                            const std::optional<Borrowed>& out, std::string_view out_of_range, Time t_start,
                            Time t_end, Name device) {
  return made_released(gpu, [&] {
    const Selection selection{events::parse_out_of_range(out_of_range), t_start, t_end, device_named(device),
                              borrow(out)};
    return detail::PartialGridAccess::make(
        [&](const events::Input& input) { return representation.render(input, selection); },
        events_of(columns, sensor, window));
  });
}

nb::object accumulate(const Representation& representation, const PythonRanks& ranks, const GpuContext* gpu,
                      const Columns& columns, const Size& sensor, const WindowTimes& window,
                      const std::optional<Borrowed>& out, std::string_view out_of_range, Time t_start,
                      Time t_end, Name device) {
  return compute(gpu, out, [&] {
    const Selection selection{events::parse_out_of_range(out_of_range), t_start, t_end, device_named(device),
                              borrow(out)};
    return detail::distributed::accumulate(
        ranks, [&](const events::Input& input) { return representation.render(input, selection); },
        events_of(columns, sensor, window));
  });
}

}  // namespace

void bind_representations(nb::module_& module) {
  nb::class_<Representation>(module, "Representation")
      .def("render", render, "gpu"_a.none(), "columns"_a.noconvert(), "sensors"_a, "windows"_a, "is_list"_a,
           "rows"_a.noconvert().none(), "edges"_a.noconvert().none(), "span_us"_a.none(), "warnings"_a,
           "out"_a.noconvert().none(), "out_of_range"_a, "t_start"_a.none(), "t_end"_a.none(),
           "device"_a.none())
      .def("partial", partial, "gpu"_a.none(), "columns"_a.noconvert(), "sensor"_a, "window"_a,
           "out"_a.noconvert().none(), "out_of_range"_a, "t_start"_a.none(), "t_end"_a.none(),
           "device"_a.none())
      .def("accumulate", accumulate, "ranks"_a, "gpu"_a.none(), "columns"_a.noconvert(), "sensor"_a,
           "window"_a, "out"_a.noconvert().none(), "out_of_range"_a, "t_start"_a.none(), "t_end"_a.none(),
           "device"_a.none());
  bind_partial<events::PartialGrid>(module, "PartialGrid");
  module.def(
      "count",
      [](bool by_polarity, bool normalize, Name dtype) {
        return with(by_polarity ? events::polarity : events::count,
                    {normalize, dtype ? std::optional(parse_dtype(*dtype)) : std::nullopt});
      },
      "by_polarity"_a, "normalize"_a, "dtype"_a.none());
  module.def(
      "voxel_grid",
      [](std::optional<int> bins, Time window_us, Name convention) {
        return with(events::voxel_grid,
                    {bins, window_us,
                     convention ? std::optional(events::parse_convention(*convention)) : std::nullopt});
      },
      "bins"_a.none(), "window_us"_a.none(), "convention"_a.none());
  module.def(
      "count_mask", [](double pct, bool white) { return with(events::count_mask, {pct, white}); }, "pct"_a,
      "white"_a);
  module.def(
      "stacked_histogram",
      [](int bins, int cutoff, bool exact) { return with(events::stacked_histogram, {bins, cutoff, exact}); },
      "bins"_a, "cutoff"_a, "exact"_a);
  module.def(
      "time_surface",
      [](bool averaged, Time tau_us) {
        return with(averaged ? events::averaged_time_surface : events::time_surface, {tau_us});
      },
      "averaged"_a, "tau_us"_a.none());
}

}  // namespace isokern::python
