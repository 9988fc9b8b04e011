#include "isokern/dsp/convolve.hpp"

#include <array>
#include <numeric>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "ops/dsp/convolve/methods.hpp"
#include "ops/dsp/convolve/modes.hpp"
#include "ops/dsp/convolve/operands.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/sweep/kernels.hpp"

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

}  // namespace isokern::detail

namespace isokern::dsp {
namespace {

using namespace detail;

constexpr std::array<std::string_view, 3> kMethodNames = {"auto", "direct", "fft"};

Method method_of(const Operands& operands, Method asked) {
  if (asked != Method::automatic) return asked;
  return method_for(operands.signal.shape().back(), operands.signal.dtype(), operands.taps.shape().back(),
                    operands.taps.dtype());
}

/// The rows with what a circular convolution sees of their other ends.
Array wrapped_around(const Array& rows, int64_t taps) {
  const int64_t length = rows.shape()[1];
  const int64_t after = (taps - 1) / 2;
  const int64_t before = taps - 1 - after;
  Array wrapped = Array::empty({rows.shape()[0], length + taps - 1}, rows.dtype(), rows.device());
  copy(last_axis_part(wrapped, 0, before), last_axis_part(rows, length - before, length));
  copy(last_axis_part(wrapped, before, before + length), rows);
  copy(last_axis_part(wrapped, before + length, before + length + after), last_axis_part(rows, 0, after));
  return wrapped;
}

Array convolved(std::string_view operation, const Array& signal, const Array& taps,
                const ConvolveOptions& options) {
  const Operands operands(operation, signal, taps, options.axis);
  const int64_t samples = operands.signal.shape().back();
  const int64_t count = operands.taps.shape().back();
  Outputs wanted = outputs_of(operation, options.mode, samples, count);
  checked_range<int64_t>(operation, "the number of taps", count, 1, kMostTaps);
  const Method method = method_of(operands, options.method);
  const Device device = signal_device(options.device, signal, operands.dtype);
  RowOutput output(operation, options.out, operands.shape_for(wanted.count), operands.axis, operands.dtype,
                   signal.device());
  output.forbid_overlap(signal);
  output.forbid_overlap(taps);
  if (output.rows().size() == 0) return std::move(output).finish();

  // Transforms are cheaper with the shorter operand as the filter.
  const bool swaps = method == Method::fft && count > samples;
  Array rows = swaps ? operands.distinct_rows(operands.signal) : operands.all_rows(operands.signal);
  Array kernel = swaps ? operands.all_rows(operands.taps) : operands.distinct_rows(operands.taps);
  if (operation == "correlate") kernel = reversed_conjugate(device, kernel);
  if (swaps) std::swap(rows, kernel);
  if (options.mode == Mode::circular) {
    rows = wrapped_around(rows, count);
    wanted.first = count - 1;
  }
  const auto stencil = method == Method::direct
                           ? polyphase(device, kernel)
                           : overlap_save(device, kernel, operands.dtype, rows.shape()[1]);
  apply(*stencil, {rows}, {output.rows(), wanted.first});
  return std::move(output).finish();
}

}  // namespace

Mode parse_mode(std::string_view name) {
  constexpr std::array<std::string_view, 4> kNames = {"full", "same", "valid", "circular"};
  return parse_choice<Mode>("mode", name, kNames);
}

Method parse_method(std::string_view name) { return parse_choice<Method>("method", name, kMethodNames); }

std::string_view method_name(Method method) { return kMethodNames.at(static_cast<size_t>(method)); }

Array convolve(const Array& signal, const Array& taps, const ConvolveOptions& options) {
  return convolved("convolve", signal, taps, options);
}

Array correlate(const Array& signal, const Array& taps, const ConvolveOptions& options) {
  return convolved("correlate", signal, taps, options);
}

Method choose_conv_method(const Array& signal, const Array& taps, const ConvolveOptions& options) {
  const Operands operands("choose_conv_method", signal, taps, options.axis);
  outputs_of("choose_conv_method", options.mode, operands.signal.shape().back(),
             operands.taps.shape().back());
  return method_of(operands, options.method);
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
