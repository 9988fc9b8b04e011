#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "ops/dsp/convolve/several_axes.hpp"
#include "ops/dsp/fft/fftn.hpp"
#include "ops/dsp/plans.hpp"
#include "samples.hpp"
#include "windows.hpp"

namespace isokern::python {
namespace {

using detail::Fourier;

dsp::Norm norm_of(Given norm) { return norm.is_none() ? dsp::Norm::backward : dsp::parse_norm(text(norm)); }

template <Fourier kKind, auto kFunction>
nb::object transform(Given x, Given n, Given axis, Given norm, Given device, Given out) {
  Call call;
  const dsp::Samples input = call.read(x);
  const dsp::FftOptions options{.n = optional_integer("n", n),
                                .axis = optional_integer<int>("axis", axis),
                                .norm = norm_of(norm),
                                .device = device_named(device),
                                .out = call.write(out)};
  return call.perform(kFunction, detail::FourierPlan(kKind, input, options), input, options);
}

template <Fourier kKind, auto kFunction>
nb::object transform_axes(Given x, const std::optional<std::vector<int64_t>>& s, Given axes, Given norm,
                          Given device, Given out) {
  Call call;
  const dsp::Samples input = call.read(x);
  const dsp::FftnOptions options{.s = s,
                                 .axes = axes_of(axes),
                                 .norm = norm_of(norm),
                                 .device = device_named(device),
                                 .out = call.write(out)};
  return call.perform(kFunction, detail::FftnPlan(kKind, input, options), input, options);
}

nb::object shift_bins(bool inverse, Given x, Given axes, Given device, Given out) {
  Call call;
  const dsp::Samples input = call.read(x);
  const dsp::ShiftOptions options{
      .axes = axes_of(axes), .device = device_named(device), .out = call.write(out)};
  return call.perform(inverse ? dsp::ifftshift : dsp::fftshift, detail::ShiftPlan(inverse, input, options),
                      input, options);
}

nb::object convolve_over_axes(const std::string& operation, Given x, Given h, Given mode, Given method,
                              Given axes, Given device, Given out) {
  Call call;
  const dsp::Samples signal = call.read(x);
  const dsp::Samples taps = call.read(h);
  const Axes given = axes_of(axes);
  const dsp::ConvolveOptions options = convolve_options(call, mode, method, {Py_None}, device, out);
  return call.perform(
      [&](const auto&...) { detail::convolved_over_axes(operation, signal, taps, given, options); },
      detail::AxesConvolvePlan(operation, signal, taps, given, options), signal, taps, options);
}

nb::object run_convolve(bool correlates, Given x, const Timing& of_x, Given h, const Timing& of_h, Given mode,
                        Given method, Given axis, Given device, Given out) {
  Call call;
  const dsp::Samples signal = read_samples(call, x, of_x);
  const dsp::Samples taps = read_samples(call, h, of_h);
  const dsp::ConvolveOptions options = convolve_options(call, mode, method, axis, device, out);
  return call.perform(correlates ? dsp::correlate : dsp::convolve,
                      detail::ConvolvePlan(correlates ? "correlate" : "convolve", signal, taps, options),
                      signal, taps, options);
}

std::string_view chosen_method(Given x, const Timing& of_x, Given h, const Timing& of_h, Given mode,
                               Given axis) {
  Call call;
  return dsp::method_name(dsp::choose_conv_method(
      read_samples(call, x, of_x), read_samples(call, h, of_h),
      {.mode = dsp::parse_mode(text(mode)), .axis = optional_integer<int>("axis", axis)}));
}

nb::object run_upfirdn(Given h, Given x, Given up, Given down, Given axis, Given mode, Given cval,
                       Given device, Given out) {
  Call call;
  const dsp::Samples signal = call.read(x);
  const dsp::Samples taps = call.read(h);
  const dsp::UpfirdnOptions options{.up = integer("up", up),
                                    .down = integer("down", down),
                                    .axis = optional_integer<int>("axis", axis),
                                    .mode = dsp::parse_pad_mode(text(mode)),
                                    .cval = real(cval),
                                    .device = device_named(device),
                                    .out = call.write(out)};
  return call.perform(dsp::upfirdn, detail::UpfirdnPlan(taps, signal, options), taps, signal, options);
}

nb::object run_resample(Given x, Given up, Given down, Given axis, const std::optional<NamedWindow>& named,
                        Given window, Given padtype, Given cval, Given device, Given out) {
  Call call;
  const dsp::Samples signal = call.read(x);
  const int64_t rise = integer("up", up);
  const int64_t fall = integer("down", down);
  const dsp::ResampleOptions options{
      .window = window_of(named),
      .taps = named ? std::nullopt : std::optional<dsp::Samples>(call.read(window)),
      .axis = integer<int>("axis", axis),
      .padtype = dsp::parse_pad_mode(text(padtype)),
      .cval = optional_real(cval),
      .device = device_named(device),
      .out = call.write(out)};
  return call.perform([&](const auto&...) { dsp::resample_poly(signal, rise, fall, options); },
                      detail::ResamplePlan(signal, rise, fall, options), signal, options);
}

void bind_filter(nb::module_& module) {
  nb::class_<dsp::Filter>(module, "Filter")
      .def("__init__",
           [](dsp::Filter* self, Given h, const Timing& of_h, Given method, Given latency, Given axis,
              Given device) {
             Call call;
             const dsp::Samples taps = read_samples(call, h, of_h);
             const dsp::FilterOptions options{dsp::parse_method(text(method)),
                                              optional_integer("latency", latency),
                                              optional_integer<int>("axis", axis), device_named(device)};
             new (self) dsp::Filter(call.made([&] { return dsp::Filter(taps, options); }));
           })
      .def("process",
           [](dsp::Filter& self, Given chunk, const Timing& of_chunk, Given out) {
             Call call;
             const dsp::Samples input = read_samples(call, chunk, of_chunk);
             call.write(out);
             return call.fill(detail::FilterPlan(self, input).result,
                              [&](const Array& output) { self.process(input, output); });
           })
      .def("flush",
           [](dsp::Filter& self, Given last_chunk, Given out) {
             Call call;
             call.read(last_chunk);
             call.write(out);
             return call.fill(detail::FilterPlan(self).result,
                              [&](const Array& output) { self.flush(output); });
           })
      .def("reset", &dsp::Filter::reset)
      .def_prop_ro("method", [](const dsp::Filter& self) { return dsp::method_name(self.method()); })
      .def_prop_ro("block", &dsp::Filter::block);
}

void bind_design(nb::module_& module) {
  module.def("get_window", [](const NamedWindow& window, int64_t length, bool periodic) {
    const dsp::Window named = window_of(window);
    return Call().compute([&] { return dsp::get_window(named, length, periodic); });
  });
  module.def("firwin", [](int64_t numtaps, const std::vector<double>& cutoffs, const NamedWindow& window,
                          bool pass_zero, bool scale, double fs, std::optional<double> width) {
    const dsp::FirwinOptions options{window_of(window), pass_zero, scale, fs, width};
    return Call().compute([&] { return dsp::firwin(numtaps, cutoffs, options); });
  });
  module.def("fftfreq", [](bool is_one_sided, Given n, Given d) {
    return numpy::share((is_one_sided ? dsp::rfftfreq : dsp::fftfreq)(integer("n", n), real(d)));
  });
  module.def("next_fast_len", [](Given target, Given is_real) {
    return dsp::next_fast_len(integer("target", target), flag(is_real));
  });
  module.def("correlation_lags", [](Given in1_len, Given in2_len, Given mode) {
    return numpy::share(dsp::correlation_lags(integer("in1_len", in1_len), integer("in2_len", in2_len),
                                              dsp::parse_mode(text(mode))));
  });
}

}  // namespace

void bind_signals(nb::module_& module) {
  module.def("fft", transform<Fourier::fft, dsp::fft>);
  module.def("ifft", transform<Fourier::ifft, dsp::ifft>);
  module.def("rfft", transform<Fourier::rfft, dsp::rfft>);
  module.def("irfft", transform<Fourier::irfft, dsp::irfft>);
  module.def("fftn", transform_axes<Fourier::fft, dsp::fftn>);
  module.def("ifftn", transform_axes<Fourier::ifft, dsp::ifftn>);
  module.def("rfftn", transform_axes<Fourier::rfft, dsp::rfftn>);
  module.def("irfftn", transform_axes<Fourier::irfft, dsp::irfftn>);
  module.def("fftshift", shift_bins);
  module.def("convolve", run_convolve);
  module.def("convolve_over_axes", convolve_over_axes);
  module.def("choose_conv_method", chosen_method);
  module.def("upfirdn", run_upfirdn);
  module.def("resample_poly", run_resample);
  bind_filter(module);
  bind_design(module);
}

}  // namespace isokern::python
