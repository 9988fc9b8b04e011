#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/dsp/iir.hpp"
#include "isokern/dsp/iir_design.hpp"
#include "ops/dsp/convolve/methods.hpp"
#include "ops/dsp/convolve/modes.hpp"
#include "ops/dsp/convolve/resampling.hpp"
#include "ops/dsp/signals.hpp"
#include "signal_files.hpp"
#include "terminal.hpp"
#include "units.hpp"

// The commands that turn one signal into another.
namespace isokern::cli {
namespace {

using detail::SignalInfo;

/// Overlap-save's blocks are up to 16 times as long as a filter, and take several times their own size.
bool blocks_are_too_large(int64_t taps, const SignalInfo& result) {
  constexpr int64_t kShortFilter = 1 << 14;
  constexpr int64_t kMostBytes = 8 << 20;
  return taps > kShortFilter && detail::overlap_save_period(taps, result.dtype, detail::kEndless) *
                                        result.channels * itemsize(result.dtype) >
                                    kMostBytes;
}

/// `mode` is none for the first outputs of the full convolution, as many as there are samples.
void convolve_input(const SignalArguments& arguments, const SignalInput& input, const Taps& given,
                    std::optional<dsp::Mode> mode, dsp::Method method, bool correlates) {
  const std::string_view operation = correlates ? "correlate" : "convolve";
  const Array& kernel = given.rows;
  const detail::OperandTypes types{input.info().dtype, kernel.dtype(),
                                   input.info().are_integers && given.are_integers};
  const int64_t taps = kernel.shape()[1];
  const int64_t samples = input.info().frames;
  const detail::Outputs outputs =
      mode ? detail::outputs_of(operation, *mode, samples, taps) : detail::Outputs{0, samples};
  SignalInfo info = input.info();
  info.dtype = types.result();
  info.channels = std::max(info.channels, kernel.shape()[0]);
  info.frames = outputs.count;
  // `same` takes the delay out, so only `valid` moves a sample's first output.
  move_captures(info,
                [&](int64_t start) { return mode == dsp::Mode::valid ? start - outputs.first : start; });
  if (method == dsp::Method::automatic)
    method = detail::method_for(samples, input.info().dtype, taps, kernel.dtype());
  const Device device = detail::signal_device({}, kernel, info.dtype);
  const bool is_partitioned =
      given.is_designed && method == dsp::Method::fft && blocks_are_too_large(taps, info);
  const Wanted wanted{outputs.first, outputs.first + outputs.count};

  write_signal(arguments, info, [&](const RowVisitor& visit) {
    const Source source = input.open();
    if (is_partitioned) {
      constexpr int64_t kPartition = 1 << 16;
      return stream(*source, detail::partitioned(device, kernel, info.dtype, info.channels, kPartition),
                    info.channels, info.dtype, wanted, visit);
    }
    if (mode && (mode == dsp::Mode::circular || taps > samples)) {
      return visit(detail::convolved(operation, channel_rows(source->read_all(), info.dtype), kernel, types,
                                     {.mode = *mode, .method = method}));
    }
    const Array filter = correlates ? detail::reversed_conjugate(device, kernel) : kernel;
    stream(*source, detail::convolution(device, method, filter, types, samples), info.channels, info.dtype,
           wanted, visit);
  });
  fmt::print(stderr, "{} taps, by the {} method\n", taps, dsp::method_name(method));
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
      dsp::firwin(detail::checked_range<int64_t>("filter", "--numtaps", count, 1, detail::kMostTaps), edges,
                  {.window = parse_window(arguments.window.value_or("hamming")),
                   .pass_zero = arguments.highpass.empty() && arguments.bandpass.empty(),
                   .fs = input.rate()});
  return detail::rounded_to(taps, input.info().dtype).reshape({1, taps.size()});
}

void filter_recursively(const FilterArguments& arguments, int order, const SignalInput& input) {
  dsp::Band band = dsp::Band::lowpass;
  if (!arguments.highpass.empty()) band = dsp::Band::highpass;
  if (!arguments.bandpass.empty()) band = dsp::Band::bandpass;
  if (!arguments.bandstop.empty()) band = dsp::Band::bandstop;
  const Array sections =
      dsp::butter(detail::checked_range<int64_t>("filter", "--iir", order, 1, dsp::kHighestOrder),
                  band_edges(arguments), {.btype = band, .fs = input.rate()})
          .sos();
  const SignalInfo& info = input.info();
  // float32 cannot hold the poles of a narrow filter.
  const DType working = detail::common_dtype(info.dtype, DType::float64);
  const auto produce = [&](const RowVisitor& visit) {
    dsp::SosFilter filter(sections, {.axis = 1, .device = detail::signal_device({}, Array(), working)});
    read_in_chunks(*input.open(), kChunkValues / info.channels, [&](const Array& frames) {
      visit(detail::rows_of(filter.process(channel_rows(frames, working)), info.dtype));
    });
  };
  write_signal(arguments.signal, info, produce, working);
}

/// The stop band starts at half the lower rate, so nothing that would fold back passes. Kaiser's formulas
/// give 97 dB there, for an edge that takes the last tenth of the band.
Array anti_alias_taps(int64_t factor, DType dtype) {
  return detail::rounded_to(dsp::firwin(126 * factor + 1, {0.95},
                                        {.window = {"kaiser", 9.8}, .fs = 2.0 * static_cast<double>(factor)}),
                            dtype);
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
      detail::find_choice("mode", arguments.mode.value_or(arguments.iir ? "causal" : "same"), kModeNames));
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
  const Taps kernel = arguments.taps ? read_kernel(*arguments.taps, arguments.signal, input.info())
                                     : Taps{.rows = designed_kernel(arguments, input), .is_designed = true};
  convolve_input(arguments.signal, input, kernel, mode, method, false);
  return 0;
}

int run_dsp_resample(const ResampleArguments& arguments) {
  const double rate = parse_frequency(arguments.rate);
  dsp::ResampleOptions options;
  if (arguments.window) options.window = parse_window(*arguments.window);
  const SignalInput input(arguments.signal);
  const auto [up, down] = rate_ratio(input.rate(), rate);
  SignalInfo info = input.info();
  info.rate = rate;
  info.frames = detail::ceil_div(info.frames * up, down);
  move_captures(info, [up, down](int64_t start) { return detail::ceil_div(start * up, down); });
  if (!arguments.window && up != down) options.taps = anti_alias_taps(std::max(up, down), info.dtype);
  const Device device = detail::signal_device({}, Array(), info.dtype);
  write_signal(arguments.signal, info, [&, up, down](const RowVisitor& visit) {
    // At the same rate, a filter of one tap copies.
    auto stencil = up == down
                       ? detail::polyphase(
                             device, detail::rounded_to(Array::from<double>({1}), info.dtype).reshape({1, 1}))
                       : detail::resampling(device, up, down, options, info.dtype);
    stream(*input.open(), std::move(stencil), info.channels, info.dtype, {0, info.frames}, visit);
  });
  return 0;
}

}  // namespace isokern::cli
