#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/checked_range.hpp"
#include "common/text.hpp"
#include "isokern/astype.hpp"
#include "isokern/dsp/iir.hpp"
#include "isokern/dsp/iir_design.hpp"
#include "signal_files.hpp"
#include "terminal.hpp"
#include "units.hpp"

// The commands that turn one signal into another.
namespace isokern::cli {
namespace {

/// `mode` is none for the first outputs of the full convolution, as many as there are samples.
void convolve_input(const SignalArguments& arguments, const SignalInput& input, Taps taps,
                    std::optional<dsp::Mode> mode, dsp::Method method, bool correlates) {
  const int64_t count = taps.frames.shape()[0];
  // The convolution has its own copy of several channels, so this one is let go.
  const dsp::StreamedConvolution convolution(input.info(), std::exchange(taps.frames, {}),
                                             {.mode = mode,
                                              .method = method,
                                              .correlate = correlates,
                                              .taps_are_integers = taps.are_integers,
                                              .may_partition = taps.is_designed});
  write_signal(arguments, input, convolution.result(),
               std::bind_front(&dsp::StreamedConvolution::run, &convolution));
  fmt::print(stderr, "{} taps, by the {} method\n", count, dsp::method_name(convolution.method()));
}

/// Enough for a Hamming window's transitions to be a quarter of the narrowest band.
int64_t taps_for(std::vector<double> edges, double rate) {
  edges.insert(edges.begin(), 0);
  edges.push_back(rate / 2);
  double narrowest = rate;
  for (size_t k = 1; k < edges.size(); ++k) narrowest = std::min(narrowest, edges[k] - edges[k - 1]);
  if (narrowest <= 0) return 101;
  constexpr double kMost = 0x1p20;
  const double needed = 3.3 * 4 * rate / narrowest;
  if (needed > 4 * kMost)
    warn(fmt::format("a band of {} Hz is narrower than this filter's edges; pass --iir", narrowest));
  return static_cast<int64_t>(std::clamp(needed, 101.0, kMost)) | 1;
}

std::vector<double> band_edges(const FilterArguments& arguments) {
  std::vector<double> edges;
  for (const auto* band :
       {&arguments.lowpass, &arguments.highpass, &arguments.bandpass, &arguments.bandstop}) {
    for (const std::string& edge : *band) edges.push_back(parse_frequency(edge));
  }
  return edges;
}

Array designed_kernel(const FilterArguments& arguments, const SignalInput& input) {
  const std::vector<double> edges = band_edges(arguments);
  const int64_t count = arguments.numtaps ? *arguments.numtaps : taps_for(edges, input.rate());
  const Array taps =
      dsp::firwin(common::checked_range<int64_t>("filter", "--numtaps", count, 1, dsp::kMaxTaps), edges,
                  {.window = parse_window(arguments.window.value_or("hamming")),
                   .pass_zero = arguments.highpass.empty() && arguments.bandpass.empty(),
                   .fs = input.rate()});
  return rounded_for(input.info(), taps);
}

void filter_recursively(const FilterArguments& arguments, int order, const SignalInput& input) {
  dsp::Band band = dsp::Band::lowpass;
  if (!arguments.highpass.empty()) band = dsp::Band::highpass;
  if (!arguments.bandpass.empty()) band = dsp::Band::bandpass;
  if (!arguments.bandstop.empty()) band = dsp::Band::bandstop;
  const Array sections =
      dsp::butter(common::checked_range<int64_t>("filter", "--iir", order, 1, dsp::kHighestOrder),
                  band_edges(arguments), {.btype = band, .fs = input.rate()})
          .sos();
  const dsp::SignalInfo& info = input.info();
  // float32 cannot hold the poles of a narrow filter.
  const DType working = result_type(info.dtype, DType::float64);
  const auto pass = [&](const dsp::FrameSource& source, const dsp::ChunkSink& sink) {
    dsp::SosFilter filter(sections, {.axis = 1});
    const int64_t chunk = kChunkValues / info.channels;
    for (int64_t done = 0; done < info.frames; done += chunk)
      sink(astype(filter.process(astype(source(chunk).transpose(), working)), info.dtype).transpose());
  };
  write_signal(arguments.signal, input, info, pass, working);
}

/// The stop band starts at half the lower rate, so nothing that would fold back passes. Kaiser's formulas
/// give 97 dB there, for an edge that takes the last tenth of the band.
Array anti_alias_taps(int64_t factor) {
  return dsp::firwin(126 * factor + 1, {0.95},
                     {.window = {"kaiser", 9.8}, .fs = 2.0 * static_cast<double>(factor)});
}

}  // namespace

int run_dsp_convolve(const ConvolveArguments& arguments, bool correlates) {
  const dsp::Mode mode = dsp::parse_mode(arguments.mode);
  const dsp::Method method = dsp::parse_method(arguments.method);
  const SignalInput input(arguments.signal);
  convolve_input(arguments.signal, input, read_kernel(arguments.kernel, arguments.signal, input.info()), mode,
                 method, correlates);
  return 0;
}

int run_dsp_filter(const FilterArguments& arguments) {
  constexpr std::array<std::string_view, 3> kModeNames = {"same", "full", "causal"};
  constexpr std::array<std::optional<dsp::Mode>, 3> kModes = {dsp::Mode::same, dsp::Mode::full, std::nullopt};
  const auto mode = kModes.at(
      common::find_choice("mode", arguments.mode.value_or(arguments.iir ? "causal" : "same"), kModeNames));
  const dsp::Method method = dsp::parse_method(arguments.method);
  const std::array unused = {!arguments.taps, arguments.lowpass.empty(), arguments.highpass.empty(),
                             arguments.bandpass.empty(), arguments.bandstop.empty()};
  if (std::ranges::count(unused, false) != 1)
    throw InvalidArgument("give one of --taps, --lowpass, --highpass, --bandpass and --bandstop");
  if (arguments.taps && (arguments.numtaps || arguments.window))
    throw InvalidArgument("--numtaps and --window design a filter, so they do not go with --taps");
  if (arguments.iir &&
      (arguments.taps || arguments.numtaps || arguments.window || method != dsp::Method::automatic))
    throw InvalidArgument(
        "--iir has no taps, so it does not go with --taps, --numtaps, --window or --method");
  if (arguments.iir && mode) throw InvalidArgument("the only mode of --iir is causal");
  const SignalInput input(arguments.signal);
  if (arguments.iir) {
    filter_recursively(arguments, *arguments.iir, input);
    return 0;
  }
  Taps kernel = arguments.taps ? read_kernel(*arguments.taps, arguments.signal, input.info())
                               : Taps{.frames = designed_kernel(arguments, input), .is_designed = true};
  convolve_input(arguments.signal, input, std::move(kernel), mode, method, false);
  return 0;
}

int run_dsp_resample(const ResampleArguments& arguments) {
  const double rate = parse_frequency(arguments.rate);
  dsp::StreamedResamplingOptions options;
  if (arguments.window) options.window = parse_window(*arguments.window);
  const SignalInput input(arguments.signal);
  const auto [up, down] = rate_ratio(input.rate(), rate);
  if (!arguments.window && up != down)
    options.taps = rounded_for(input.info(), anti_alias_taps(std::max(up, down)));
  const dsp::StreamedResampling resampling(input.info(), up, down, options);
  dsp::SignalInfo info = resampling.result();
  // As it was asked for, without the rounding of the ratio.
  info.rate = rate;
  write_signal(arguments.signal, input, info, std::bind_front(&dsp::StreamedResampling::run, &resampling));
  return 0;
}

}  // namespace isokern::cli
