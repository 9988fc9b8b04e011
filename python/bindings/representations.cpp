#include <functional>

#include "event_streams.hpp"
#include "ops/events/partial/cells.hpp"
#include "ops/events/plans.hpp"
#include "ranks.hpp"

namespace isokern::python {
namespace {

using detail::RepresentationPlan;
using GivenSelection = std::array<Given, 5>;

/// The options that all representations have.
struct Selection {
  events::OutOfRange out_of_range;
  Time t_start;
  Time t_end;
  std::optional<Device> device;
  std::optional<Array> out;

  Selection(Call& call, const GivenSelection& given)
      : out_of_range(events::parse_out_of_range(text(given[0]))),
        t_start(optional_integer("t_start", given[1])),
        t_end(optional_integer("t_end", given[2])),
        device(device_named(given[3])),
        out(call.write(given[4])) {}

  template <class Options>
  Options beside(Options own) const {
    own.out_of_range = out_of_range;
    own.t_start = t_start;
    own.t_end = t_end;
    own.device = device;
    own.out = out;
    return own;
  }
};

/// A public function and its plan, with their own options set.
struct Representation {
  std::function<Array(const events::Input&, const Selection&)> render;
  std::function<RepresentationPlan(const events::Input&, const Selection&)> plan;
};

template <class Options>
Representation with(Array (*function)(const events::Input&, const Options&),
                    RepresentationPlan (*plan)(const detail::EventsSpec&, const Options&),
                    const Options& own) {
  return {[=](const events::Input& input, const Selection& selection) {
            return function(input, selection.beside(own));
          },
          [=](const events::Input& input, const Selection& selection) {
            return plan(detail::spec_of(input), selection.beside(own));
          }};
}

nb::object render(const Representation& self, Call& call, const events::Input& input,
                  const GivenSelection& given) {
  const Selection selection(call, given);
  return call.perform([&](const auto&...) { self.render(input, selection); }, self.plan(input, selection),
                      input, selection.device);
}

/// Also gives the warning, if there is one.
std::pair<nb::object, std::string> render_stream(const Representation& self, const GivenEvents& stream,
                                                 const GivenSelection& given) {
  Call call;
  std::string warning;
  nb::object result = render(
      self, call, {read_events(call, stream), [&](const std::string& message) { warning = message; }}, given);
  return {std::move(result), std::move(warning)};
}

/// Rows or edges from int64 of shape (windows, 2).
template <class Pair>
std::vector<Pair> pairs_in(nb::handle given) {
  if (given.is_none()) return {};
  Call call;
  const Array table = call.read(given).to(Device()).contiguous();
  const auto* first = reinterpret_cast<const Pair*>(table.data<int64_t>());
  return {first, first + table.size() / 2};
}

nb::object render_windows(const Representation& self, const GivenEvents& stream, Given rows, Time span_us,
                          Given edges, const GivenSelection& given) {
  Call call;
  const events::Events whole = read_events(call, stream);
  return render(self, call,
                events::Batch(whole, pairs_in<events::Rows>(rows), span_us, pairs_in<events::Edges>(edges)),
                given);
}

nb::object render_list(const Representation& self, const std::vector<GivenEvents>& streams,
                       const GivenSelection& given) {
  Call call;
  std::vector<events::Events> recordings;
  recordings.reserve(streams.size());
  for (const GivenEvents& stream : streams) recordings.push_back(read_events(call, stream));
  return render(self, call, recordings, given);
}

events::PartialGrid partial(const Representation& self, const GivenEvents& stream,
                            const GivenSelection& given) {
  Call call;
  const events::Events part = read_events(call, stream);
  const Selection selection(call, given);
  return call.made([&] {
    return detail::PartialGridAccess::make(
        [&](const events::Input& input) { return self.render(input, selection); }, part);
  });
}

nb::object accumulate(const Representation& self, const PythonRanks& ranks, const GivenEvents& stream,
                      const GivenSelection& given) {
  Call call;
  const events::Events part = read_events(call, stream);
  const Selection selection(call, given);
  return call.compute([&] {
    return detail::distributed::accumulate(
        ranks, [&](const events::Input& input) { return self.render(input, selection); }, part);
  });
}

}  // namespace

void bind_representations(nb::module_& module) {
  nb::class_<Representation>(module, "Representation")
      .def("render_stream", render_stream)
      .def("render_windows", render_windows)
      .def("render_list", render_list)
      .def("partial", partial)
      .def("accumulate", accumulate);
  bind_partial<events::PartialGrid>(module, "PartialGrid");
  module.def("count", [](Given normalize, Given dtype) {
    return with(events::count, RepresentationPlan::count, {flag(normalize), dtype_named(dtype)});
  });
  module.def("polarity", [](Given normalize, Given dtype) {
    return with(events::polarity, RepresentationPlan::polarity, {flag(normalize), dtype_named(dtype)});
  });
  module.def("voxel_grid", [](Given bins, Given window_us, Given convention) {
    return with(
        events::voxel_grid, RepresentationPlan::voxel_grid,
        {optional_integer<int>("bins", bins), optional_integer("window_us", window_us),
         convention.is_none() ? std::nullopt : std::optional(events::parse_convention(text(convention)))});
  });
  module.def("count_mask", [](Given pct, Given white) {
    return with(events::count_mask, RepresentationPlan::count_mask, {real(pct), flag(white)});
  });
  module.def("stacked_histogram", [](Given bins, Given cutoff, Given exact) {
    return with(events::stacked_histogram, RepresentationPlan::stacked_histogram,
                {integer<int>("bins", bins), integer<int>("cutoff", cutoff), flag(exact)});
  });
  module.def("time_surface", [](Given tau_us) {
    return with(events::time_surface, RepresentationPlan::time_surface, {optional_integer("tau_us", tau_us)});
  });
  module.def("averaged_time_surface", [](Given tau_us) {
    return with(events::averaged_time_surface, RepresentationPlan::averaged_time_surface,
                {optional_integer("tau_us", tau_us)});
  });
}

}  // namespace isokern::python
