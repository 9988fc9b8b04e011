#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "ops/dsp/plans.hpp"
#include "samples.hpp"

namespace isokern::python {
namespace {

using detail::Fourier;
using NamedWindow = std::pair<std::string, std::optional<double>>;

dsp::Window window_of(const NamedWindow& window) { return {window.first, window.second}; }

/// A window without a name is given by its samples.
dsp::Window window_of(const std::optional<NamedWindow>& window) {
  return window_of(window.value_or(NamedWindow()));
}

template <Fourier kKind, auto kFunction>
nb::object transform(Given x, Given n, Given axis, Given norm, Given device, Given out) {
  Call call;
  const dsp::Samples input = call.read(x);
  const dsp::FftOptions options{.n = optional_integer("n", n),
                                .axis = optional_integer<int>("axis", axis),
                                .norm = norm.is_none() ? dsp::Norm::backward : dsp::parse_norm(text(norm)),
                                .device = device_named(device),
                                .out = call.write(out)};
  return call.perform(kFunction, detail::FourierPlan(kKind, input, options), input, options);
}

nb::object run_stft(Given x, const std::optional<NamedWindow>& named, Given window, Given nperseg,
                    Given noverlap, Given nfft, Given axis, Given device, Given out) {
  Call call;
  const dsp::Samples input = call.read(x);
  const dsp::StftOptions options{.window = window_of(named),
                                 .weights = named ? std::nullopt : std::optional(call.read(window)),
                                 .nperseg = optional_integer("nperseg", nperseg),
                                 .noverlap = optional_integer("noverlap", noverlap),
                                 .nfft = optional_integer("nfft", nfft),
                                 .axis = optional_integer<int>("axis", axis),
                                 .device = device_named(device),
                                 .out = call.write(out)};
  return call.perform(dsp::stft, detail::StftPlan(input, options), input, options);
}

nb::object run_istft(Given spectra, const std::optional<NamedWindow>& named, Given window, Given nperseg,
                     Given noverlap, Given nfft, Given input_onesided, Given length, Given freq_axis,
                     Given device, Given out) {
  Call call;
  const dsp::Samples input = call.read(spectra);
  const dsp::IstftOptions options{.window = window_of(named),
                                  .weights = named ? std::nullopt : std::optional(call.read(window)),
                                  .nperseg = optional_integer("nperseg", nperseg),
                                  .noverlap = optional_integer("noverlap", noverlap),
                                  .nfft = optional_integer("nfft", nfft),
                                  .input_onesided = flag(input_onesided),
                                  .length = optional_integer("length", length),
                                  .freq_axis = optional_integer<int>("freq_axis", freq_axis),
                                  .device = device_named(device),
                                  .out = call.write(out)};
  return call.perform(dsp::istft, detail::IstftPlan(input, options), input, options);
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

nb::object run_upfirdn(Given h, Given x, Given up, Given down, Given axis, Given device, Given out) {
  Call call;
  const dsp::Samples signal = call.read(x);
  const dsp::Samples taps = call.read(h);
  const dsp::UpfirdnOptions options{.up = integer("up", up),
                                    .down = integer("down", down),
                                    .axis = optional_integer<int>("axis", axis),
                                    .device = device_named(device),
                                    .out = call.write(out)};
  return call.perform(dsp::upfirdn, detail::UpfirdnPlan(taps, signal, options), taps, signal, options);
}

nb::object run_resample(Given x, Given up, Given down, Given axis, const std::optional<NamedWindow>& named,
                        Given window, Given device, Given out) {
  Call call;
  const dsp::Samples signal = call.read(x);
  const int64_t rise = integer("up", up);
  const int64_t fall = integer("down", down);
  const dsp::ResampleOptions options{
      .window = window_of(named),
      .taps = named ? std::nullopt : std::optional<dsp::Samples>(call.read(window)),
      .axis = integer<int>("axis", axis),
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
    return Call().compute([&] { return dsp::get_window(window_of(window), length, periodic); });
  });
  module.def("firwin", [](int64_t numtaps, const std::vector<double>& cutoffs, const NamedWindow& window,
                          bool pass_zero, bool scale, double fs) {
    return Call().compute(
        [&] { return dsp::firwin(numtaps, cutoffs, {window_of(window), pass_zero, scale, fs}); });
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
  module.def("stft", run_stft);
  module.def("istft", run_istft);
  module.def("convolve", run_convolve);
  module.def("choose_conv_method", chosen_method);
  module.def("upfirdn", run_upfirdn);
  module.def("resample_poly", run_resample);
  bind_filter(module);
  bind_design(module);
}

}  // namespace isokern::python
