#include <numeric>

#include "core/checked_range.hpp"
#include "core/parts.hpp"
#include "core/text.hpp"
#include "isokern/detail/portability.hpp"
#include "ops/arrays/front.hpp"
#include "ops/dsp/convolve/methods.hpp"
#include "ops/dsp/convolve/resampling.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/time_axis.hpp"

namespace isokern::detail {
namespace {

void expect_taps(std::string_view operation, const dsp::Samples& given) {
  const dsp::Samples taps = vector_if_mono(given);
  if (taps.rank() != 1) {
    throw InvalidArgument(
        fmt::format("{}: the taps must be a vector, not of shape {}", operation, format_shape(taps.shape())));
  }
  checked_range<int64_t>(operation, "the number of taps", taps.size(), 1, kMostTaps);
}

/// A new host matrix.
Array amplified(const Array& rows, int64_t gain) {
  Array result = Array::empty(rows.shape(), rows.dtype());
  copy(result, rows);
  amplify(result, static_cast<double>(gain));
  return result;
}

}  // namespace

std::unique_ptr<Stencil> resampling(const Device& device, int64_t up, int64_t down,
                                    const dsp::ResampleOptions& options, DType dtype) {
  Array taps;
  if (options.taps) {
    taps = amplified(rows_of(vector_if_mono(*options.taps), dtype), up);
  } else {
    const int64_t factor = std::max(up, down);
    const Array designed = dsp::firwin(20 * factor + 1, {1}, {.window = options.window, .fs = 2.0 * factor});
    taps = rounded_to(amplified(rows_of(designed, DType::float64), up), dtype);
  }
  return polyphase(device, taps, {up, down, (taps.size() - 1) / 2});
}

}  // namespace isokern::detail

namespace isokern::dsp {

using namespace detail;

Samples upfirdn(const Samples& taps, const Samples& signal, const UpfirdnOptions& options) {
  expect_taps("upfirdn", taps);
  const int64_t up = checked_range<int64_t>("upfirdn", "up", options.up, 1, kMaxRateFactor);
  const int64_t down = checked_range<int64_t>("upfirdn", "down", options.down, 1, kMaxRateFactor);
  const int axis = time_axis("upfirdn", signal, options.axis);
  Shape shape = signal.shape();
  checked_range<int64_t>("upfirdn", "the signal's length", shape[axis], 1, kEndless);
  shape[axis] = ((shape[axis] - 1) * up + taps.size() - 1) / down + 1;
  const DType dtype = common_dtype(signal.dtype(), taps.dtype());
  const Device device = signal_device(options.device, signal, dtype);
  RowOutput output("upfirdn", options.out, shape, axis, dtype, signal.device());
  output.forbid_overlap(signal);
  output.forbid_overlap(taps);
  const auto make = [&](const Array& rows) { return polyphase(device, rows, {up, down}); };
  apply(
      *exact_for_integers(device, rows_of(vector_if_mono(taps), dtype), {signal.dtype(), taps.dtype()}, make),
      {rows_of(signal.moveaxis(axis, signal.rank() - 1), dtype)}, {output.rows()});
  return made_from(signal, axis, std::move(output).finish());
}

Samples resample_poly(const Samples& signal, int64_t up, int64_t down, const ResampleOptions& options) {
  constexpr std::string_view kName = "resample_poly";
  if (options.taps) expect_taps(kName, *options.taps);
  if (up < 1 || down < 1)
    throw InvalidArgument(fmt::format("{}: up and down must be at least 1, not {} and {}", kName, up, down));
  const int64_t divisor = std::gcd(up, down);
  up = checked_range<int64_t>(kName, "up, in lowest terms,", up / divisor, 1, kMaxRateFactor);
  down = checked_range<int64_t>(kName, "down, in lowest terms,", down / divisor, 1, kMaxRateFactor);
  const int axis = resolve_axis(kName, options.axis, signal.rank());
  Shape shape = signal.shape();
  shape[axis] =
      ceil_div(checked_range<int64_t>(kName, "the signal's length", shape[axis], 0, kEndless) * up, down);
  const DType dtype =
      common_dtype(signal.dtype(), (options.taps && up != down ? *options.taps : signal).dtype());
  const Device device = signal_device(options.device, signal, dtype);
  RowOutput output(kName, options.out, shape, axis, dtype, signal.device());
  output.forbid_overlap(signal);
  const Array rows = rows_of(signal.moveaxis(axis, signal.rank() - 1), dtype);
  if (up == down) {
    copy(output.rows(), rows);
  } else {
    apply(*resampling(device, up, down, options, dtype), {rows}, {output.rows()});
  }
  return made_from(signal, axis, std::move(output).finish());
}

}  // namespace isokern::dsp
