#include <fmt/format.h>

#include <vector>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/operand_plan.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "isokern/math.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/linear_scan/plan.hpp"
#include "ops/order/staging.hpp"

// Steps form chains, and each chain is one step of the level above. There a number has two words, since the
// rounding of a constant factor's powers would add up along the line.
namespace isokern {
namespace detail {
namespace {

// They decide bits.
constexpr int64_t kFirstChain = 8;
constexpr int64_t kUpperChain = 4;

struct TwoWords {
  Traced high;
  Traced low;

  /// The rounding of an infinity would be NaN.
  static TwoWords of(const Traced& high, const Traced& lost) {
    const Traced low = where(isfinite(lost), lost, 0);
    const Traced sum = high + low;
    return {where(low == 0, high, sum), where(isfinite(sum), low - (sum - high), 0)};
  }

  TwoWords times(const TwoWords& other) const {
    const Traced product = high * other.high;
    return of(product, fma(low, other.high, fma(high, other.low, fma(high, other.high, -product))));
  }

  TwoWords plus(const TwoWords& other) const {
    const Traced sum = high + other.high;
    const Traced taken = sum - high;
    return of(sum, ((high - (sum - taken)) + (other.high - taken)) + (low + other.low));
  }

  /// Factors whose product has overflowed still keep a zero, and those whose product has underflowed an
  /// infinity.
  TwoWords after(const TwoWords& factor, const TwoWords& addend) const {
    const Traced is_extreme = (high == 0 && isinf(factor.high)) || (isinf(high) && factor.high == 0);
    const TwoWords bounded{where(is_extreme, copysign(1, factor.high), factor.high), factor.low};
    return times(bounded).plus(addend);
  }
};

/// Fields have the axes (outer, chains, steps, inner).
Traced step_of(const Traced& field, int64_t step) { return field.slice(step, step + 1, 2); }

TwoWords words_at(std::span<const Traced> fields, int64_t step) {
  return {step_of(fields[0], step), step_of(fields[1], step)};
}

TracedList first_totals(std::span<const Traced> given) {
  const Traced zero = Traced(0).astype(given[0].dtype());
  TwoWords factor{step_of(given[0], 0), zero};
  Traced addend = step_of(given[1], 0);
  for (int64_t k = 1; k < kFirstChain; ++k) {
    factor = factor.times({step_of(given[0], k), zero});
    addend = fma(step_of(given[0], k), addend, step_of(given[1], k));
  }
  return {factor.high, factor.low, addend, where(addend == addend, zero, zero)};
}

TracedList upper_totals(std::span<const Traced> given) {
  TwoWords factor = words_at(given, 0);
  TwoWords addend = words_at(given.subspan(2), 0);
  for (int64_t k = 1; k < kUpperChain; ++k) {
    factor = factor.times(words_at(given, k));
    addend = addend.after(words_at(given, k), words_at(given.subspan(2), k));
  }
  return {factor.high, factor.low, addend.high, addend.low};
}

/// The value after each step. The chains' starts follow the fields.
TracedList first_values(std::span<const Traced> given) {
  TracedList values;
  for (int64_t k = 0; k < kFirstChain; ++k)
    values.push_back(fma(step_of(given[0], k), k == 0 ? given[2] : values.back(), step_of(given[1], k)));
  return values;
}

/// The value before each step.
TracedList upper_values(std::span<const Traced> given) {
  TwoWords value{given[4], given[5]};
  TracedList values{value.high, value.low};
  for (int64_t k = 0; k + 1 < kUpperChain; ++k) {
    value = value.after(words_at(given, k), words_at(given.subspan(2), k));
    values.insert(values.end(), {value.high, value.low});
  }
  return values;
}

/// Arrays of the axes (outer, steps, inner).
using Fields = std::vector<Array>;

Array in_chains(const Array& field, int64_t first, int64_t chains, int64_t steps) {
  const Shape& strides = field.strides();
  return field.as_strided({field.shape()[0], chains, steps, field.shape()[2]},
                          {strides[0], steps * strides[1], strides[1], strides[2]}, first * strides[1]);
}

void run_on_fields(InnerFunction function, const Fields& inputs, const Fields& outputs) {
  run_inner(function, std::vector<Argument>(inputs.begin(), inputs.end()), outputs);
}

/// Room for whole chains. What lies past `count` reaches no result.
Fields new_fields(size_t fields, const Array& like, int64_t count) {
  const int64_t room = ceil_div(count, kUpperChain) * kUpperChain;
  Fields made;
  for (size_t k = 0; k < fields; ++k)
    made.push_back(Array::empty({like.shape()[0], room, like.shape()[2]}, like.dtype(), like.device()));
  return made;
}

Fields chains_of(const Fields& fields, int64_t first, int64_t chains, int64_t steps) {
  Fields views;
  for (const Array& field : fields) views.push_back(in_chains(field, first, chains, steps));
  return views;
}

/// For each step of a chain, that of each field.
Fields by_steps(const Fields& chains) {
  Fields views;
  for (int64_t k = 0; k < chains[0].shape()[2]; ++k) {
    for (const Array& field : chains) views.push_back(field.slice(k, k + 1, 2));
  }
  return views;
}

Fields followed_by(Fields first, const Fields& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The values before the first `count` chains of these steps.
Fields starts_of_chains(const Fields& steps, int64_t count, const Fields& initial) {
  if (count == 1) return initial;
  const bool is_first = steps.size() == 2;
  const Fields totals = new_fields(4, steps[0], count);
  run_on_fields(is_first ? first_totals : upper_totals,
                chains_of(steps, 0, count - 1, is_first ? kFirstChain : kUpperChain),
                chains_of(totals, 0, count - 1, 1));
  const int64_t chains = ceil_div(count, kUpperChain);
  const Fields above = starts_of_chains(totals, chains, initial);
  const Fields starts = new_fields(2, steps[0], count);
  run_on_fields(upper_values,
                followed_by(chains_of(totals, 0, chains, kUpperChain), chains_of(above, 0, chains, 1)),
                by_steps(chains_of(starts, 0, chains, kUpperChain)));
  return starts;
}

void scan_lines(const Fields& steps, const Array& initial, const Array& output) {
  const int64_t length = output.shape()[1];
  const int64_t whole = length / kFirstChain;
  const Array zeros = Array::zeros({}, output.dtype(), output.device()).broadcast_to(initial.shape());
  const Fields starts{starts_of_chains(steps, ceil_div(length, kFirstChain), {initial, zeros})[0]};
  if (whole > 0) {
    run_on_fields(first_values,
                  followed_by(chains_of(steps, 0, whole, kFirstChain), chains_of(starts, 0, whole, 1)),
                  by_steps(chains_of({output}, 0, whole, kFirstChain)));
  }
  const int64_t done = whole * kFirstChain;
  if (done == length) return;
  const Fields padded = new_fields(3, output, kFirstChain);
  for (size_t k = 0; k < steps.size(); ++k)
    copy(padded[k].slice(0, length - done, 1), steps[k].slice(done, length, 1));
  run_on_fields(
      first_values,
      followed_by(chains_of({padded[0], padded[1]}, 0, 1, kFirstChain), chains_of(starts, whole, 1, 1)),
      by_steps(chains_of({padded[2]}, 0, 1, kFirstChain)));
  copy(output.slice(done, length, 1), padded[2].slice(0, length - done, 1));
}

/// A view where the axes on each side merge, and else a copy.
Array with_three_axes(const Array& array, int axis) {
  Shape shape{1, array.shape()[axis], 1};
  Shape strides{0, array.strides()[axis], 0};
  for (int k = array.rank() - 1; k >= 0; --k) {
    if (k == axis || array.shape()[k] == 1) continue;
    const int side = k < axis ? 0 : 2;
    if (shape[side] == 1) strides[side] = array.strides()[k];
    if (array.strides()[k] != shape[side] * strides[side]) return with_three_axes(array.contiguous(), axis);
    shape[side] *= array.shape()[k];
  }
  return array.as_strided(shape, strides);
}

DType working_dtype_of(DType result) { return is_half(result) ? DType::float32 : result; }

}  // namespace

LinearScanPlan::LinearScanPlan(const ArraySpec& a, const ArraySpec& b, const LinearScanOptions& options)
    : result{broadcast_shapes(a.shape, b.shape), result_type(a.dtype, b.dtype)},
      axis(resolve_axis("linear_scan", options.axis, result.rank())) {
  if (options.initial) result.dtype = result_type(result.dtype, options.initial->dtype());
  if (is_complex(result.dtype)) refuse_dtype(result.dtype);
  if (is_integral(result.dtype)) result.dtype = DType::float64;
  Shape others = result.shape;
  others.erase(others.begin() + axis);
  if (options.initial && broadcast_shapes(others, options.initial->shape()) != others) {
    throw InvalidArgument(fmt::format("linear_scan: the initial value's shape {} does not fit {}",
                                      format_shape(options.initial->shape()), format_shape(others)));
  }
}

void LinearScanPlan::run(const Array& a, const Array& b, const LinearScanOptions& options,
                         const Array& output) const {
  const DType dtype = working_dtype_of(result.dtype);
  const Device device = choose_device(options.device, order::home_of(a, b), math_demand(dtype, Divides::no));
  if (output.size() == 0) return;
  const auto prepared = [&](const Array& array, const Shape& shape) {
    return cast(array.to(device), dtype).broadcast_to(shape);
  };
  Shape others = result.shape;
  others.erase(others.begin() + axis);
  const Array initial =
      options.initial ? prepared(*options.initial, others).contiguous() : Array::zeros(others, dtype, device);
  const Fields steps{with_three_axes(prepared(a, result.shape), axis),
                     with_three_axes(prepared(b, result.shape), axis)};
  order::fill_on(device, output, [&](const Array& target) {
    const Shape& shape = steps[0].shape();
    const Array values = dtype == result.dtype ? target.reshape(shape) : Array::empty(shape, dtype, device);
    scan_lines(steps, initial.reshape({shape[0], 1, shape[2]}), values);
    if (dtype != result.dtype) map_elements(target.reshape(shape), values);
  });
}

}  // namespace detail

Array linear_scan(const Array& a, const Array& b, const LinearScanOptions& options) {
  const detail::LinearScanPlan plan(detail::spec_of(a), detail::spec_of(b), options);
  detail::Output output("linear_scan", options.out, plan.result, detail::order::home_of(a, b));
  for (const Array& operand : {a, b, options.initial.value_or(a)}) output.forbid_overlap(operand);
  plan.run(a, b, options, output.target());
  return std::move(output).finish();
}

}  // namespace isokern
