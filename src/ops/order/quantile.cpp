#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/placement.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/order/lines.hpp"
#include "ops/order/plans.hpp"
#include "ops/order/staging.hpp"
#include "ops/order/words.hpp"

namespace isokern {
namespace detail::order {
namespace {

/// As NumPy does it: from the nearer of two neighbours, which a negative weight says is the upper.
TracedList interpolate(std::span<const Traced> given) {
  const Traced& sorted = given[0];
  const Traced& weight = given[2];
  const DType real = is_float(sorted.dtype()) ? result_type(sorted.dtype(), DType::float32) : weight.dtype();
  const auto at = [&](const Traced& place) {
    return sorted.at_clamped({line_numbers(sorted), place}).astype(real);
  };
  const Traced low = at(given[1]);
  const Traced high = at(given[1] + 1);
  const Traced last = at(sorted.extent(1) - 1);
  const Traced nearer = isokern::where(weight < 0, high, low);
  const Traced share = isokern::abs(weight);
  // For a gap that overflows or reaches an infinity.
  const Traced mixed = isokern::where(weight == 0, nearer,
                                      nearer * (1 - share) + isokern::where(weight < 0, low, high) * share);
  const Traced between = isokern::where(isokern::isfinite(high - low), nearer + (high - low) * weight, mixed);
  return {isokern::where(isokern::isnan(last), last, between)};
}

Array quantiles(const Array& input, const Array& q, bool is_weak, const QuantileOptions& options) {
  const QuantilePlan plan(spec_of(input), q, is_weak, options);
  Output output("quantile", options.out, plan.result, input.device());
  output.forbid_overlap(input);
  plan.run(input, options, output.target());
  return std::move(output).finish();
}

}  // namespace

QuantilePlan::QuantilePlan(const ArraySpec& input, const Array& q, bool is_weak,
                           const QuantileOptions& options)
    : result{q.shape(), is_weak ? input.dtype : result_type(input.dtype, q.dtype())} {
  if (is_complex(result.dtype)) throw InvalidArgument("quantile: the input and q must be real, not complex");
  if (!is_float(result.dtype)) result.dtype = DType::float64;
  shares = widened(q.to(Device())).to_vector<double>();
  for (const double share : shares) {
    if (!(share >= 0 && share <= 1))
      throw InvalidArgument(fmt::format("quantile: q must be from 0 to 1, not {}", share));
  }

  Shape gone(input.shape.size());
  std::iota(gone.begin(), gone.end(), 0);
  if (const auto& numbers = options.axis.numbers()) gone = resolve_axes("quantile", *numbers, input.rank());
  std::ranges::sort(gone);
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (std::ranges::count(gone, axis) > 0) {
      length *= input.shape[axis];
      if (options.keepdims) result.shape.push_back(1);
    } else {
      axes.push_back(axis);
      kept.push_back(input.shape[axis]);
      result.shape.push_back(input.shape[axis]);
    }
  }
  axes.insert(axes.end(), gone);
  if (length == 0) throw InvalidArgument("quantile: there are no numbers along the axis");
  expect_sortable("quantile", length);
}

void QuantilePlan::run(const Array& input, const QuantileOptions& options, const Array& output) const {
  const DType real = result_type(result.dtype, DType::float32);
  const Device device =
      choose_device(options.device, input.device(),
                    math_demand(real, Divides::no, sort_work(input, length, output.size_bytes())));
  std::vector<int64_t> lower;
  std::vector<double> fractions;
  with_standard_floats([&] {
    for (const double share : shares) {
      const double place = share * static_cast<double>(length - 1);
      const double fraction = place - std::floor(place);
      lower.push_back(static_cast<int64_t>(place));
      fractions.push_back(fraction < 0.5 ? fraction : fraction - 1);
    }
  });
  const Array weights = cast(Array::from(fractions), real);

  Array lines = input.transpose(axes);
  Shape shape = kept;
  shape.push_back(length);
  if (lines.shape() != shape) lines = lines.contiguous().reshape(shape);
  shape.pop_back();
  shape.insert(shape.begin(), std::ssize(shares));
  for_each_group(device, lines, {output.reshape(shape).moveaxis(0, -1)},
                 [&](const Array& group, std::span<const Array> results) {
                   run_inner(interpolate, {sorted_lines(device, group), Array::from(lower), weights},
                             {results[0]});
                 });
}

}  // namespace detail::order

Array quantile(const Array& input, double q, const QuantileOptions& options) {
  return detail::order::quantiles(input, Array::from<double>({q}).reshape({}), true, options);
}

Array quantile(const Array& input, const Array& q, const QuantileOptions& options) {
  return detail::order::quantiles(input, q, false, options);
}

}  // namespace isokern
