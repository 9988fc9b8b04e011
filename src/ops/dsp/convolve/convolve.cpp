#include "isokern/dsp/convolve.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "ops/dsp/convolve/methods.hpp"
#include "ops/dsp/convolve/several_axes.hpp"
#include "ops/dsp/plans.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/sweep/kernels.hpp"
#include "ops/dsp/work.hpp"

namespace isokern::detail {
namespace {

class Reversal final : public Stencil {
 public:
  explicit Reversal(const Device& on) { device = on; }

  void run(const Piece& piece) override {
    run_sweep(device, {SweepKind::reverse, piece.in.dtype, piece.rows, piece.in.length * piece.in.parts(),
                       Frames::of(piece.in), Frames::of(piece.out)});
  }
};

bool is_long_on_two_axes(const SignalSpec& operand) {
  return !are_frames(operand) &&
         std::ranges::count_if(operand.shape, [](int64_t extent) { return extent > 1; }) >= 2;
}

Pairing plain_pairing(std::string_view operation, const SignalSpec& signal, const SignalSpec& taps,
                      std::optional<int> axis) {
  if (!axis) {
    for (const SignalSpec* operand : {&signal, &taps}) expect_plain_time_axis(operation, *operand);
    if (is_long_on_two_axes(signal) && is_long_on_two_axes(taps)) {
      throw InvalidArgument(fmt::format(
          "{}: it is not plain which axes of the shapes {} and {} are meant; pass axis=-1 to go row "
          "by row, or call fftconvolve with axes",
          operation, format_shape(signal.shape), format_shape(taps.shape)));
    }
  }
  Pairing pairing(operation, signal, taps, axis);
  const int64_t count = pairing.taps_shape.back();
  if (count > 0) checked_range<int64_t>(operation, "the number of taps", count, 1, dsp::kMaxTaps);
  return pairing;
}

/// The rows with what a circular convolution sees of their other ends.
Array wrapped_around(const Array& rows, int64_t taps) {
  const int64_t length = rows.shape()[1];
  const int64_t after = (taps - 1) / 2;
  const int64_t before = taps - 1 - after;
  Array wrapped = Array::empty({rows.shape()[0], length + taps - 1}, rows.dtype(), rows.device());
  copy(wrapped.slice(0, before, -1), rows.slice(length - before, length, -1));
  copy(wrapped.slice(before, before + length, -1), rows);
  copy(wrapped.slice(before + length, before + length + after, -1), rows.slice(0, after, -1));
  return wrapped;
}

}  // namespace

Outputs outputs_of(std::string_view operation, dsp::Mode mode, int64_t samples, int64_t taps) {
  if (samples < 1 || taps < 1)
    throw InvalidArgument(fmt::format("{}: {} no elements along the axis", operation,
                                      samples < 1 ? "the signal has" : "the taps have"));
  if (mode == dsp::Mode::circular && taps > samples) {
    throw InvalidArgument(fmt::format("{}: circular needs at most as many taps as samples, not {} for {}",
                                      operation, taps, samples));
  }
  if (mode == dsp::Mode::full) return {0, samples + taps - 1};
  if (mode == dsp::Mode::valid) return {std::min(samples, taps) - 1, std::abs(samples - taps) + 1};
  return {(taps - 1) / 2, samples};
}

Array reversed_conjugate(const Device& device, const Array& rows) {
  Array reversed = Array::empty(rows.shape(), rows.dtype(), device);
  Reversal reversal(device);
  apply(reversal, {rows}, {reversed});
  return reversed;
}

std::unique_ptr<Stencil> convolution(const Device& device, dsp::Method method, const Array& taps,
                                     const OperandTypes& types, int64_t samples) {
  return exact_for_integers(device, taps, types, [=](const Array& rows) {
    return method == dsp::Method::direct ? polyphase(device, rows)
                                         : overlap_save(device, rows, types.result(), samples);
  });
}

ConvolvePlan::ConvolvePlan(std::string_view operation, const SignalSpec& signal, const SignalSpec& taps,
                           const dsp::ConvolveOptions& options)
    : ConvolvePlan(operation, plain_pairing(operation, signal, taps, options.axis), options) {}

ConvolvePlan::ConvolvePlan(std::string_view operation, Pairing settled, const dsp::ConvolveOptions& options)
    : correlates(operation == "correlate"),
      pairing(std::move(settled)),
      wanted(outputs_of(operation, options.mode, pairing.signal_shape.back(), pairing.taps_shape.back())),
      method(options.method != dsp::Method::automatic
                 ? options.method
                 : method_for(pairing.signal_shape.back(), pairing.types.signal, pairing.taps_shape.back(),
                              pairing.types.taps)),
      result(pairing.result_for(wanted.count)) {}

void ConvolvePlan::run(const Array& signal, const Array& taps, const dsp::ConvolveOptions& options,
                       const Array& output) const {
  const int64_t shorter = std::min(pairing.signal_shape.back(), pairing.taps_shape.back());
  const Device device =
      signal_device(options.device, signal, result.dtype,
                    method == dsp::Method::fft ? overlap_save_work(signal, taps, output, shorter)
                                               : direct_work(signal, output, shorter));
  if (output.size() == 0) return;
  const Operands operands(pairing, signal, taps);
  const int64_t count = pairing.taps_shape.back();

  // Transforms are cheaper with the shorter operand as the filter.
  const bool swaps = method == dsp::Method::fft && count > pairing.signal_shape.back();
  Array rows = swaps ? operands.distinct_rows(operands.signal) : operands.all_rows(operands.signal);
  Array kernel = swaps ? operands.all_rows(operands.taps) : operands.distinct_rows(operands.taps);
  if (correlates) kernel = reversed_conjugate(device, kernel);
  OperandTypes types = operands.types;
  if (swaps) {
    std::swap(rows, kernel);
    std::swap(types.signal, types.taps);
  }
  const bool wraps = options.mode == dsp::Mode::circular;
  if (wraps) rows = wrapped_around(rows, count);
  const RowOutput sums(output, pairing.axis);
  apply(*convolution(device, method, kernel, types, rows.shape()[1]), {rows},
        {sums.rows(), wraps ? count - 1 : wanted.first});
  sums.finish();
}

Array convolved(std::string_view operation, const Array& signal, const Array& taps, const OperandTypes& types,
                const dsp::ConvolveOptions& options) {
  Pairing pairing(operation, SignalSpec(spec_of(signal)), SignalSpec(spec_of(taps)), -1);
  pairing.types = types;
  const ConvolvePlan plan(operation, std::move(pairing), options);
  Array output = Array::empty(plan.result.shape, plan.result.dtype, signal.device());
  plan.run(signal, taps, options, output);
  return output;
}

}  // namespace isokern::detail

namespace isokern::dsp {
namespace {

using namespace detail;

constexpr std::array<std::string_view, 3> kMethodNames = {"auto", "direct", "fft"};

Samples filtered(std::string_view operation, const Samples& signal, const Samples& taps,
                 const ConvolveOptions& options) {
  if (!options.axis && meet_on_all_axes(signal, taps))
    return convolved_over_axes(operation, signal, taps, {}, options);
  const ConvolvePlan plan(operation, signal, taps, options);
  Output output(operation, options.out, plan.result, signal.device());
  output.forbid_overlap(signal);
  output.forbid_overlap(taps);
  plan.run(signal, taps, options, output.target());
  return {std::move(output).finish(), plan.result.has_time_first};
}

}  // namespace

Mode parse_mode(std::string_view name) {
  constexpr std::array<std::string_view, 4> kNames = {"full", "same", "valid", "circular"};
  return parse_choice<Mode>("mode", name, kNames);
}

Method parse_method(std::string_view name) { return parse_choice<Method>("method", name, kMethodNames); }

std::string_view method_name(Method method) { return kMethodNames.at(static_cast<size_t>(method)); }

Samples convolve(const Samples& signal, const Samples& taps, const ConvolveOptions& options) {
  return filtered("convolve", signal, taps, options);
}

Samples correlate(const Samples& signal, const Samples& taps, const ConvolveOptions& options) {
  return filtered("correlate", signal, taps, options);
}

Method choose_conv_method(const Samples& signal, const Samples& taps, const ConvolveOptions& options) {
  if (!options.axis && meet_on_all_axes(signal, taps))
    return AxesConvolvePlan("choose_conv_method", signal, taps, {}, options).method;
  return ConvolvePlan("choose_conv_method", signal, taps, options).method;
}

Array correlation_lags(int64_t signal_length, int64_t taps_length, Mode mode) {
  for (const int64_t length : {signal_length, taps_length})
    checked_range<int64_t>("correlation_lags", "a length", length, 1, int64_t{1} << 60);
  const Outputs outputs = outputs_of("correlation_lags", mode, signal_length, taps_length);
  Array lags = Array::empty({outputs.count}, DType::int64);
  std::iota(lags.data<int64_t>(), lags.data<int64_t>() + outputs.count, outputs.first - (taps_length - 1));
  return lags;
}

}  // namespace isokern::dsp
