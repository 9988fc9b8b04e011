#include <array>

#include "core/text.hpp"
#include "ops/dsp/plans.hpp"
#include "ops/dsp/spectra/plans.hpp"
#include "samples.hpp"
#include "windows.hpp"

namespace isokern::python {
namespace {

/// The names are in the order of the enumerators.
template <class Enum>
Enum spectral_choice(std::string_view what, Given name, std::initializer_list<std::string_view> names) {
  return detail::parse_choice<Enum>(what, text(name), names);
}

/// The options that all short-time operations have. `density` is their name for that scaling.
template <class Options>
Options segment_options(Call& call, const std::optional<NamedWindow>& named, Given window, Given nperseg,
                        Given noverlap, Given nfft, double fs, Given scaling, std::string_view density,
                        Given device, Given out) {
  return {.fs = fs,
          .window = window_of(named),
          .weights = named ? std::nullopt : std::optional(call.read(window)),
          .nperseg = optional_integer("nperseg", nperseg),
          .noverlap = optional_integer("noverlap", noverlap),
          .nfft = optional_integer("nfft", nfft),
          .scaling = spectral_choice<dsp::Scaling>("scaling", scaling, {"spectrum", density}),
          .device = device_named(device),
          .out = call.write(out)};
}

template <class Options>
void set_analysis(Options& options, Given detrend, Given return_onesided, Given axis) {
  options.detrend = spectral_choice<dsp::Detrend>("detrend", detrend, {"none", "constant", "linear"});
  options.return_onesided = flag(return_onesided);
  options.axis = optional_integer<int>("axis", axis);
}

nb::object run_stft(Given x, const std::optional<NamedWindow>& named, Given window, Given nperseg,
                    Given noverlap, Given nfft, double fs, Given scaling, Given detrend,
                    Given return_onesided, Given axis, Given boundary, Given padded, Given device,
                    Given out) {
  Call call;
  const dsp::Samples input = call.read(x);
  auto options = segment_options<dsp::StftOptions>(call, named, window, nperseg, noverlap, nfft, fs, scaling,
                                                   "psd", device, out);
  set_analysis(options, detrend, return_onesided, axis);
  options.boundary =
      spectral_choice<dsp::Boundary>("boundary", boundary, {"none", "zeros", "constant", "even", "odd"});
  options.padded = flag(padded);
  return call.perform(dsp::stft, detail::StftPlan(input, options), input, options);
}

nb::object run_istft(Given spectra, const std::optional<NamedWindow>& named, Given window, Given nperseg,
                     Given noverlap, Given nfft, double fs, Given scaling, Given input_onesided,
                     Given boundary, Given length, Given time_axis, Given freq_axis, Given device,
                     Given out) {
  Call call;
  const dsp::Samples input = call.read(spectra);
  auto options = segment_options<dsp::IstftOptions>(call, named, window, nperseg, noverlap, nfft, fs, scaling,
                                                    "psd", device, out);
  options.input_onesided = flag(input_onesided);
  options.boundary = flag(boundary);
  options.length = optional_integer("length", length);
  options.time_axis = integer<int>("time_axis", time_axis);
  options.freq_axis = optional_integer<int>("freq_axis", freq_axis);
  return call.perform(dsp::istft, detail::IstftPlan(input, options), input, options);
}

nb::object run_spectrogram(Given x, const std::optional<NamedWindow>& named, Given window, Given nperseg,
                           Given noverlap, Given nfft, double fs, Given scaling, Given detrend,
                           Given return_onesided, Given axis, Given mode, Given device, Given out) {
  Call call;
  const dsp::Samples input = call.read(x);
  auto options = segment_options<dsp::SpectrogramOptions>(call, named, window, nperseg, noverlap, nfft, fs,
                                                          scaling, "density", device, out);
  set_analysis(options, detrend, return_onesided, axis);
  options.mode =
      spectral_choice<dsp::SpectrogramMode>("mode", mode, {"psd", "complex", "magnitude", "angle", "phase"});
  return call.perform(dsp::spectrogram, detail::SpectrogramPlan(input, options), input, options);
}

/// With a `y`, this is csd.
nb::object run_welch(Given x, const Timing& of_x, Given y, const Timing& of_y,
                     const std::optional<NamedWindow>& named, Given window, Given nperseg, Given noverlap,
                     Given nfft, double fs, Given scaling, Given detrend, Given return_onesided, Given axis,
                     Given average, Given device, Given out) {
  Call call;
  const dsp::Samples first = read_samples(call, x, of_x);
  const dsp::Samples second = y.is_none() ? first : read_samples(call, y, of_y);
  auto options = segment_options<dsp::WelchOptions>(call, named, window, nperseg, noverlap, nfft, fs, scaling,
                                                    "density", device, out);
  set_analysis(options, detrend, return_onesided, axis);
  options.average = spectral_choice<dsp::Average>("average", average, {"mean", "median"});
  if (y.is_none()) return call.perform(dsp::welch, detail::WelchPlan(first, {}, options), first, options);
  return call.perform(dsp::csd, detail::WelchPlan(first, second, options), first, second, options);
}

nb::object run_hilbert(Given x, Given n, Given axis, Given device, Given out) {
  Call call;
  const dsp::Samples input = call.read(x);
  const dsp::HilbertOptions options{optional_integer("N", n), optional_integer<int>("axis", axis),
                                    device_named(device), call.write(out)};
  return call.perform(dsp::hilbert, detail::HilbertPlan(input, options), input, options);
}

}  // namespace

void bind_spectra(nb::module_& module) {
  module.def("stft", run_stft);
  module.def("istft", run_istft);
  module.def("spectrogram", run_spectrogram);
  module.def("welch", run_welch);
  module.def("hilbert", run_hilbert);
}

}  // namespace isokern::python
