#include <cmath>
#include <numeric>

#include "core/checked_range.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/dsp/levels.hpp"
#include "ops/dsp/cache.hpp"
#include "ops/dsp/convolve/methods.hpp"
#include "ops/dsp/convolve/resampling.hpp"
#include "ops/dsp/convolve/signal_ends.hpp"
#include "ops/dsp/plans.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/work.hpp"

namespace isokern::detail {
namespace {

void expect_taps(std::string_view operation, const SignalSpec& given) {
  const SignalSpec taps = vector_if_mono(given);
  if (taps.rank() != 1) {
    throw InvalidArgument(
        fmt::format("{}: the taps must be a vector, not of shape {}", operation, format_shape(taps.shape)));
  }
  checked_range<int64_t>(operation, "the number of taps", taps.shape[0], 1, dsp::kMaxTaps);
}

/// A new host matrix.
Array amplified(const Array& rows, int64_t gain) {
  Array result = Array::empty(rows.shape(), rows.dtype());
  copy(result, rows);
  dsp::amplify(result, static_cast<double>(gain));
  return result;
}

int64_t designed_taps(int64_t up, int64_t down) { return 20 * std::max(up, down) + 1; }

struct LowPass final : CachedTables {
  int64_t bytes() const override { return taps.size_bytes(); }

  Array taps;
};

/// A cached matrix of one row.
Array low_pass(const Device& device, int64_t up, int64_t down, const dsp::Window& window, DType dtype) {
  const int64_t count = designed_taps(up, down);
  const auto design = [&] {
    const Array taps = dsp::firwin(count, {1}, {.window = window, .fs = 2.0 * std::max(up, down)});
    auto filter = std::make_unique<LowPass>();
    filter->taps = rounded_to(amplified(rows_of(taps, DType::float64), up), dtype).to(device);
    return filter;
  };
  const auto cached = cached_tables(device, {count, dtype, window, up}, design);
  const Array& taps = static_cast<const LowPass&>(*cached).taps;
  // The cache's own handle frees them only when no stream uses them.
  return Array::wrap(taps.raw_data(), taps.shape(), taps.dtype(), taps.device(), {},
                     std::const_pointer_cast<CachedTables>(cached));
}

/// The samples that a filter needs beyond each end. The kernels themselves supply zeros.
int64_t padding_for(dsp::PadMode mode, double cval, int64_t taps, int64_t up) {
  return is_background(mode) || (mode == dsp::PadMode::constant && cval == 0) ? 0 : taps / up + 1;
}

/// The dtype whose range holds the samples with their padding.
DType padded_dtype(DType signal, const dsp::UpfirdnOptions& options) {
  const bool is_whole = options.mode == dsp::PadMode::constant
                            ? std::isfinite(options.cval) && options.cval == std::floor(options.cval)
                            : options.mode != dsp::PadMode::line;
  return is_integral(signal) && is_whole ? DType::int64 : signal_dtype(signal);
}

}  // namespace

std::unique_ptr<Stencil> resampling(const Device& device, int64_t up, int64_t down,
                                    const dsp::ResampleOptions& options, DType dtype, int64_t lead) {
  const Array taps = options.taps ? amplified(rows_of(first_column(*options.taps), dtype), up)
                                  : low_pass(device, up, down, options.window, dtype);
  return polyphase(device, taps, {up, down, (taps.size() - 1) / 2 + lead * up});
}

UpfirdnPlan::UpfirdnPlan(const SignalSpec& taps, const SignalSpec& signal,
                         const dsp::UpfirdnOptions& options) {
  expect_taps("upfirdn", taps);
  if (is_background(options.mode))
    throw InvalidArgument("upfirdn: mean, median, minimum and maximum are paddings of resample_poly alone");
  const int64_t up = checked_range<int64_t>("upfirdn", "up", options.up, 1, dsp::kMaxRateFactor);
  const int64_t down = checked_range<int64_t>("upfirdn", "down", options.down, 1, dsp::kMaxRateFactor);
  axis = time_axis("upfirdn", signal, options.axis);
  const int64_t length =
      checked_range<int64_t>("upfirdn", "the signal's length", signal.shape[axis], 1, kEndless);
  result = made_from(signal, axis, {signal.shape, common_dtype(signal.dtype, taps.dtype)});
  result.shape[axis] = ((length - 1) * up + taps.shape[0] - 1) / down + 1;
}

void UpfirdnPlan::run(const Array& taps, const Array& signal, const dsp::UpfirdnOptions& options,
                      const Array& output) const {
  const Device device = signal_device(options.device, signal, result.dtype,
                                      direct_work(signal, output, ceil_div(taps.size(), options.up)));
  if (output.size() == 0) return;
  const int64_t lead = padding_for(options.mode, options.cval, taps.size(), options.up);
  Array rows = rows_of(signal.moveaxis(axis, -1), result.dtype);
  if (lead > 0) rows = continued_rows(rows, lead, options.mode, options.cval);
  const OperandTypes types{lead > 0 ? padded_dtype(signal.dtype(), options) : signal.dtype(), taps.dtype()};
  const auto make = [&](const Array& filter) {
    return polyphase(device, filter, {options.up, options.down, lead * options.up});
  };
  const RowOutput sums(output, axis);
  apply(*exact_for_integers(device, rows_of(first_column(taps), result.dtype), types, make), {rows},
        {sums.rows()});
  sums.finish();
}

ResamplePlan::ResamplePlan(const SignalSpec& signal, int64_t given_up, int64_t given_down,
                           const dsp::ResampleOptions& options) {
  constexpr std::string_view kName = "resample_poly";
  if (options.taps) expect_taps(kName, *options.taps);
  if (options.cval && options.padtype != dsp::PadMode::constant)
    throw InvalidArgument("resample_poly: only the padtype constant takes a cval");
  if (options.padtype > dsp::PadMode::mean && is_complex(signal.dtype))
    throw InvalidArgument(
        "resample_poly: complex numbers have no median, minimum or maximum; pad with the mean");
  if (given_up < 1 || given_down < 1) {
    throw InvalidArgument(
        fmt::format("{}: up and down must be at least 1, not {} and {}", kName, given_up, given_down));
  }
  const int64_t divisor = std::gcd(given_up, given_down);
  up = checked_range<int64_t>(kName, "up, in lowest terms,", given_up / divisor, 1, dsp::kMaxRateFactor);
  down =
      checked_range<int64_t>(kName, "down, in lowest terms,", given_down / divisor, 1, dsp::kMaxRateFactor);
  axis = resolve_axis(kName, options.axis, signal.rank());
  const int64_t length =
      checked_range<int64_t>(kName, "the signal's length", signal.shape[axis], 0, kEndless);
  const DType taps = options.taps && up != down ? options.taps->dtype() : signal.dtype;
  result = made_from(signal, axis, {signal.shape, common_dtype(signal.dtype, taps)});
  result.shape[axis] = ceil_div(length * up, down);
}

void ResamplePlan::run(const Array& signal, const dsp::ResampleOptions& options, const Array& output) const {
  const int64_t taps = options.taps ? options.taps->size() : designed_taps(up, down);
  const Device device = signal_device(options.device, signal, result.dtype,
                                      up == down ? Work{} : direct_work(signal, output, ceil_div(taps, up)));
  if (output.size() == 0) return;
  Array rows = rows_of(signal.moveaxis(axis, -1), result.dtype);
  const RowOutput sums(output, axis);
  if (up == down) {
    copy(sums.rows(), rows);
  } else if (is_background(options.padtype)) {
    rows = rows.to(output.device());
    const Array background = background_of(device, rows, options.padtype);
    const Array centred = Array::empty(rows.shape(), rows.dtype(), rows.device());
    add_background(centred, rows, background, -1);
    const Array filtered = Array::empty(sums.rows().shape(), result.dtype, rows.device());
    apply(*resampling(device, up, down, options, result.dtype), {centred}, {filtered});
    add_background(sums.rows(), filtered, background, 1);
  } else {
    const double cval = options.cval.value_or(0);
    const int64_t lead = padding_for(options.padtype, cval, taps, up);
    if (lead > 0) rows = continued_rows(rows, lead, options.padtype, cval);
    apply(*resampling(device, up, down, options, result.dtype, lead), {rows}, {sums.rows()});
  }
  sums.finish();
}

}  // namespace isokern::detail

namespace isokern::dsp {

using namespace detail;

Samples upfirdn(const Samples& taps, const Samples& signal, const UpfirdnOptions& options) {
  const UpfirdnPlan plan(taps, signal, options);
  Output output("upfirdn", options.out, plan.result, signal.device());
  output.forbid_overlap(signal);
  output.forbid_overlap(taps);
  plan.run(taps, signal, options, output.target());
  return {std::move(output).finish(), plan.result.has_time_first};
}

Samples resample_poly(const Samples& signal, int64_t up, int64_t down, const ResampleOptions& options) {
  const ResamplePlan plan(signal, up, down, options);
  Output output("resample_poly", options.out, plan.result, signal.device());
  output.forbid_overlap(signal);
  plan.run(signal, options, output.target());
  return {std::move(output).finish(), plan.result.has_time_first};
}

}  // namespace isokern::dsp
