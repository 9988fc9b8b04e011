#include <fmt/format.h>

#include <algorithm>

#include "core/checked_range.hpp"
#include "core/dtypes.hpp"
#include "isokern/dsp/design.hpp"
#include "isokern/dsp/iir_design.hpp"
#include "isokern/dsp/resample.hpp"
#include "isokern/products.hpp"
#include "isokern/reduce.hpp"
#include "ops/dsp/iir/plans.hpp"
#include "ops/dsp/signals.hpp"

namespace isokern::detail::iir {
namespace {

/// Both passes, each from the steady state of its first sample. Arrays are matrices on the device.
struct ZeroPhase {
  Device device;
  Sections sections;
  Array steady;
  dsp::Extension extension;
  int64_t padding;

  Array filtered(const Array& rows, const std::optional<Array>& initial) const {
    Array outputs = Array::empty(rows.shape(), rows.dtype(), device);
    filter_rows(device, sections, rows.contiguous(), initial, outputs, {});
    return outputs;
  }

  Array pass(const Array& rows) const {
    return filtered(rows, matmul(rows.slice(0, 1, 1), steady, {.device = device}));
  }

  Array transposed_pass(const Array& rows) const {
    const Array from_state = filtered(Array::zeros({1, rows.shape()[1]}, rows.dtype(), device), steady);
    Array outputs = filtered(rows.flip(1), {}).flip(1);
    add_multiple(outputs.slice(0, 1, 1), 1, matmul(rows, from_state.transpose({1, 0}), {.device = device}));
    return outputs;
  }

  Array added_to(const Array& padded) const { return padded.slice(0, padding, 1); }
  Array edge_of(const Array& padded) const { return padded.slice(padding, padding + 1, 1); }
  Array mirrored_in(const Array& padded) const {
    return padded.slice(padding + 1, 2 * padding + 1, 1).flip(1);
  }

  void extend_front(const Array& padded) const {
    const Array added = added_to(padded);
    const Array edge = edge_of(padded).broadcast_to(added.shape());
    copy(added, extension == dsp::Extension::even ? mirrored_in(padded) : edge);
    if (extension != dsp::Extension::odd) return;
    add_multiple(added, 1, edge);
    add_multiple(added, -1, mirrored_in(padded));
  }

  void fold_front(const Array& padded) const {
    const bool is_odd = extension == dsp::Extension::odd;
    if (extension != dsp::Extension::constant)
      add_multiple(mirrored_in(padded), is_odd ? -1 : 1, added_to(padded));
    if (extension == dsp::Extension::even) return;
    add_multiple(edge_of(padded), is_odd ? 2 : 1,
                 sum(added_to(padded), {.axis = 1, .device = device, .keepdims = true}));
  }

  Array applied(const Array& rows, bool is_transposed) const {
    const int64_t length = rows.shape()[1];
    Array padded = (is_transposed ? Array::zeros : Array::empty)({rows.shape()[0], length + 2 * padding},
                                                                 rows.dtype(), device);
    copy(padded.slice(padding, padding + length, 1), rows);
    if (padding > 0 && !is_transposed) {
      extend_front(padded);
      extend_front(padded.flip(1));
    }
    padded = is_transposed ? transposed_pass(transposed_pass(padded.flip(1)).flip(1))
                           : pass(pass(padded).flip(1)).flip(1);
    if (padding > 0 && is_transposed) {
      fold_front(padded);
      fold_front(padded.flip(1));
    }
    return padded.slice(padding, padding + length, 1);
  }
};

/// The samples that are added at each end.
int64_t padding_of(Coefficients coefficients, const dsp::FiltfiltOptions& options) {
  if (options.padtype == dsp::Extension::none) return 0;
  if (options.padlen) return checked_range<int64_t>("filtfilt", "padlen", *options.padlen, 0, INT64_MAX / 4);
  if (coefficients.size() == 2)
    return 3 * (order_of("filtfilt", spec_of(coefficients[0]), spec_of(coefficients[1])) + 1);
  const Sections sections = sections_of("sosfiltfilt", coefficients[0], DType::float64);
  const auto first_order = [&](Polynomial Section::* which) {
    return std::ranges::count_if(sections,
                                 [&](const Section& section) { return (section.*which)[2] == 0.0; });
  };
  return 3 * (2 * std::ssize(sections) + 1 - std::min(first_order(&Section::b), first_order(&Section::a)));
}

}  // namespace

ZeroPhasePlan::ZeroPhasePlan(Coefficients coefficients, const SignalSpec& signal,
                             const dsp::FiltfiltOptions& options)
    : RecursionPlan(coefficients.size() == 1 ? "sosfiltfilt" : "filtfilt", coefficients, signal, {},
                    options.axis) {}

void ZeroPhasePlan::run(Coefficients coefficients, const Array& signal, const dsp::FiltfiltOptions& options,
                        const Array& output) const {
  const int64_t length = result.shape[axis];
  const int64_t padding = padding_of(coefficients, options);
  if (length <= padding) {
    throw InvalidArgument(
        fmt::format("{}: the signal has {} samples, and must have more than padlen, which is {}", operation,
                    length, padding));
  }
  const Sections cascade = sections(coefficients);
  const Array steady = array_of(steady_state(operation, cascade), result.dtype).reshape({1, delays});
  const Device device = device_for(options.device, signal);
  if (output.size() == 0) return;
  const ZeroPhase filter{device, cascade, steady.to(device), options.padtype, padding};
  const RowOutput target(output, axis);
  copy(target.rows(), filter.applied(rows_as(signal.moveaxis(axis, -1), result.dtype), is_transposed));
  target.finish();
}

Array decimation_filter(int64_t factor, const dsp::DecimateOptions& options) {
  constexpr int64_t kTapsOfFactor = 20;
  constexpr int64_t kOrder = 8;
  constexpr double kRippleDb = 0.05;
  constexpr double kPassed = 0.8;
  const auto step = static_cast<double>(factor);
  if (options.fir) return dsp::firwin(options.n.value_or(kTapsOfFactor * factor) + 1, {1 / step});
  return dsp::cheby1(options.n.value_or(kOrder), kRippleDb, {kPassed / step}).sos();
}

DecimatePlan::DecimatePlan(const SignalSpec& signal, int64_t given_factor,
                           const dsp::DecimateOptions& options)
    : axis(time_axis("decimate", signal, options.axis)),
      factor(checked_range<int64_t>("decimate", "q", given_factor, 1, dsp::kMaxRateFactor)),
      result(made_from(signal, axis, {signal.shape, signal_dtype(signal.dtype)})) {
  if (options.n) checked_range<int64_t>("decimate", "n", *options.n, 0, dsp::kMaxTaps - 1);
  result.shape[axis] = ceil_div(signal.shape[axis], factor);
}

void DecimatePlan::run(const Array& signal, const dsp::DecimateOptions& options, const Array& output) const {
  const Array filter = rounded_to(decimation_filter(factor, options), result.dtype);
  const Array samples = in_precision(signal, result.dtype);
  if (options.fir && options.zero_phase) {
    dsp::resample_poly(samples, 1, factor,
                       {.taps = filter, .axis = axis, .device = options.device, .out = output});
  } else if (options.fir) {
    const Array all = dsp::upfirdn(filter, samples, {.down = factor, .axis = axis, .device = options.device});
    copy(output, all.slice(0, result.shape[axis], axis));
  } else {
    const Array all = options.zero_phase
                          ? dsp::sosfiltfilt(filter, samples, {.axis = axis, .device = options.device})
                          : dsp::sosfilt(filter, samples, {.axis = axis, .device = options.device});
    copy(output, all.slice(0, all.shape()[axis], axis, factor));
  }
}

}  // namespace isokern::detail::iir

isokern::dsp::Samples isokern::dsp::decimate(const Samples& signal, int64_t factor,
                                             const DecimateOptions& options) {
  const detail::iir::DecimatePlan plan(signal, factor, options);
  detail::Output output("decimate", options.out, plan.result, signal.device());
  output.forbid_overlap(signal);
  plan.run(signal, options, output.target());
  return {std::move(output).finish(), plan.result.has_time_first};
}
