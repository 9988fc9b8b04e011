#include <functional>

#include "event_batches.hpp"
#include "ops/events/frames.hpp"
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

nb::object render_batch(const Representation& self, const GivenBatch& items, const GivenSelection& given) {
  Call call;
  return render(self, call, read_batch(call, items), given);
}

nb::object frames(const GivenBatch& items, bool is_batch, const std::array<Given, 10>& cutting, Given dtype,
                  Given out_of_range, Given device, Given out) {
  Call call;
  const events::Batch batch = read_batch(call, items);
  const events::FrameOptions options{optional_real(cutting[0]),
                                     optional_integer("event_count", cutting[1]),
                                     optional_integer("n_time_bins", cutting[2]),
                                     optional_integer("n_event_bins", cutting[3]),
                                     real(cutting[4]),
                                     flag(cutting[5]),
                                     optional_real(cutting[6]),
                                     optional_real(cutting[7]),
                                     flag(cutting[8]),
                                     flag(cutting[9]),
                                     dtype_named(dtype).value_or(DType::int16),
                                     events::parse_out_of_range(text(out_of_range)),
                                     device_named(device),
                                     call.write(out)};
  const auto plan = call.made([&] { return detail::FramesPlan(batch, is_batch, options); });
  return call.perform([&](const auto&) { plan.run(options); }, plan, options);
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
      .def("render_batch", render_batch)
      .def("partial", partial)
      .def("accumulate", accumulate);
  bind_partial<events::PartialGrid>(module, "PartialGrid");
  module.def("frames", frames);
  module.def("count", [](Given normalize, Given dtype) {
    return with(events::count, RepresentationPlan::count, {flag(normalize), dtype_named(dtype)});
  });
  module.def("polarity", [](Given normalize, Given dtype) {
    return with(events::polarity, RepresentationPlan::polarity, {flag(normalize), dtype_named(dtype)});
  });
  module.def("voxel_grid",
             [](Given bins, Given window_us, Given convention, Given separate_polarities, Given dtype) {
               return with(events::voxel_grid, RepresentationPlan::voxel_grid,
                           {.bins = optional_integer<int>("bins", bins),
                            .window_us = optional_integer("window_us", window_us),
                            .convention = convention.is_none()
                                              ? std::nullopt
                                              : std::optional(events::parse_convention(text(convention))),
                            .separate_polarities = flag(separate_polarities),
                            .dtype = dtype_named(dtype)});
             });
  module.def("count_mask", [](Given pct, Given white) {
    return with(events::count_mask, RepresentationPlan::count_mask, {real(pct), flag(white)});
  });
  module.def("stacked_histogram", [](Given bins, Given cutoff, Given exact) {
    return with(events::stacked_histogram, RepresentationPlan::stacked_histogram,
                {integer<int>("bins", bins), integer<int>("cutoff", cutoff), flag(exact)});
  });
  module.def("time_surface", [](Given tau_us, Given dtype) {
    return with(events::time_surface, RepresentationPlan::time_surface,
                {.tau_us = optional_integer("tau_us", tau_us), .dtype = dtype_named(dtype)});
  });
  module.def("averaged_time_surface", [](Given tau_us, Given dtype) {
    return with(events::averaged_time_surface, RepresentationPlan::averaged_time_surface,
                {.tau_us = optional_integer("tau_us", tau_us), .dtype = dtype_named(dtype)});
  });
}

}  // namespace isokern::python
