#include <nanobind/stl/complex.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "core/text.hpp"
#include "isokern/dsp/iir_design.hpp"
#include "ops/dsp/iir/plans.hpp"
#include "ops/linear_scan/plan.hpp"
#include "ops/order/staging.hpp"
#include "samples.hpp"

namespace isokern::python {
namespace {

namespace iir = detail::iir;

/// Without a denominator, the first has sections.
std::vector<Array> coefficients_of(Call& call, nb::handle first, nb::handle denominator) {
  std::vector<Array> arrays{call.read(first)};
  if (!denominator.is_none()) arrays.push_back(call.read(denominator));
  return arrays;
}

/// The outputs, and with `zi` the final state too, each where `out` says or else in a new array.
nb::object run_recursion(Given x, Given first, Given denominator, Given zi, Given axis, Given device,
                         Given out) {
  Call call;
  const dsp::Samples signal = call.read(x);
  const std::vector<Array> coefficients = coefficients_of(call, first, denominator);
  const std::optional<Array> initial = call.read_optional(zi);
  const iir::RecursionPlan plan(denominator.is_none() ? "sosfilt" : "lfilter", coefficients, signal, initial,
                                optional_integer<int>("axis", axis));
  const std::optional<Device> named = device_named(device);
  std::vector<detail::ArraySpec> specs{plan.result};
  if (initial) specs.push_back(plan.state);
  const auto run = [&](std::span<const Array> outputs) {
    plan.run(coefficients, signal, initial, named, outputs[0],
             initial ? std::optional(outputs[1]) : std::nullopt);
  };
  if (out.is_none()) return call.fill_several(specs, run);
  std::vector<Array> given;
  for (const nb::handle array : out) given.push_back(call.write(array).value_or(Array()));
  call.run([&] { detail::order::fill_results(plan.operation, given, specs, signal, run); });
  return nb::borrow(out);
}

dsp::FiltfiltOptions filtfilt_options(Given padtype, Given padlen) {
  constexpr std::array<std::string_view, 3> kNames = {"odd", "even", "constant"};
  return {.padtype = padtype.is_none()
                         ? dsp::Extension::none
                         : detail::parse_choice<dsp::Extension>("padtype", text(padtype), kNames),
          .padlen = optional_integer("padlen", padlen)};
}

nb::object run_filtfilt(Given x, Given first, Given denominator, Given axis, Given padtype, Given padlen,
                        Given is_transposed, Given device, Given out) {
  Call call;
  const dsp::Samples signal = call.read(x);
  const std::vector<Array> coefficients = coefficients_of(call, first, denominator);
  dsp::FiltfiltOptions options = filtfilt_options(padtype, padlen);
  options.axis = optional_integer<int>("axis", axis);
  options.device = device_named(device);
  options.out = call.write(out);
  iir::ZeroPhasePlan plan(coefficients, signal, options);
  plan.is_transposed = flag(is_transposed);
  const auto into_out = [&](const auto&...) {
    detail::Output output(plan.operation, options.out, plan.result, signal.device());
    output.forbid_overlap(signal);
    plan.run(coefficients, signal, options, output.target());
    std::move(output).finish();
  };
  return call.perform(into_out, plan, coefficients, signal, options);
}

nb::object run_decimate(Given x, Given q, Given n, Given fir, Given axis, Given zero_phase, Given device,
                        Given out) {
  Call call;
  const dsp::Samples signal = call.read(x);
  const int64_t factor = integer("q", q);
  const dsp::DecimateOptions options{
      optional_integer("n", n), flag(fir),      optional_integer<int>("axis", axis), flag(zero_phase),
      device_named(device),     call.write(out)};
  return call.perform([&](const auto&...) { dsp::decimate(signal, factor, options); },
                      iir::DecimatePlan(signal, factor, options), signal, options);
}

nb::object run_linear_scan(Given a, Given b, Given initial, Given axis, Given device, Given out) {
  Call call;
  call.prefer_gpu_array();
  const Array addends = call.read(b);
  const Array factors = call.read(a);
  const LinearScanOptions options{call.read_optional(initial), integer<int>("axis", axis),
                                  device_named(device), call.write(out)};
  return call.perform(linear_scan,
                      detail::LinearScanPlan(detail::spec_of(factors), detail::spec_of(addends), options),
                      factors, addends, options);
}

nb::object in_form(const dsp::ZerosAndPoles& filter, std::string_view form) {
  if (form == "sos") return numpy::share(filter.sos());
  if (form == "zpk") return nb::make_tuple(filter.zeros, filter.poles, filter.gain);
  const auto [b, a] = filter.ba();
  return nb::make_tuple(numpy::share(b), numpy::share(a));
}

void bind_iir_designs(nb::module_& module) {
  module.def("design_iir", [](Given order, Given ripple_db, const std::vector<double>& edges, Given btype,
                              Given analog, std::string_view form, Given fs) {
    const dsp::IirDesignOptions options{dsp::parse_band(text(btype)), real(fs), flag(analog)};
    const int64_t poles = integer("N", order);
    return in_form(ripple_db.is_none() ? dsp::butter(poles, edges, options)
                                       : dsp::cheby1(poles, real(ripple_db), edges, options),
                   form);
  });
  module.def("iirnotch", [](Given frequency, Given quality, Given fs) {
    const auto [b, a] = dsp::iirnotch(real(frequency), real(quality), real(fs));
    return nb::make_tuple(numpy::share(b), numpy::share(a));
  });
  module.def("steady_state", [](Given first, Given denominator) {
    Call call;
    const std::vector<Array> arrays = coefficients_of(call, first, denominator);
    return call.compute([&] {
      return (arrays.size() == 1 ? dsp::sosfilt_zi(arrays[0]) : dsp::lfilter_zi(arrays[0], arrays[1]))
          .to(arrays[0].device());
    });
  });
  module.def("decimation_filter", [](Given q, Given n, Given fir) {
    return numpy::share(
        iir::decimation_filter(integer("q", q), {.n = optional_integer("n", n), .fir = flag(fir)}));
  });
}

}  // namespace

void bind_recursive_filters(nb::module_& module) {
  module.def("recursion", run_recursion);
  module.def("filtfilt", run_filtfilt);
  module.def("decimate", run_decimate);
  module.def("linear_scan", run_linear_scan);
  nb::class_<dsp::SosFilter>(module, "SosFilter")
      .def("__init__",
           [](dsp::SosFilter* self, Given sos, Given axis, Given device) {
             Call call;
             const Array sections = call.read(sos);
             const dsp::SosFilterOptions options{optional_integer<int>("axis", axis), device_named(device)};
             new (self) dsp::SosFilter(call.made([&] { return dsp::SosFilter(sections, options); }));
           })
      .def("process",
           [](dsp::SosFilter& self, Given chunk, const Timing& timing, Given out) {
             Call call;
             const dsp::Samples input = read_samples(call, chunk, timing);
             const std::optional<Array> given = call.write(out);
             return call.compute([&] { return self.process(input, given); });
           })
      .def("reset", &dsp::SosFilter::reset);
  bind_iir_designs(module);
}

}  // namespace isokern::python
