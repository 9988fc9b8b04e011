#include "isokern/reduce.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/backend.hpp"
#include "core/operand_plan.hpp"
#include "core/placement.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/front.hpp"
#include "ops/arrays/plans.hpp"
#include "ops/arrays/reduce/exact_integers.hpp"
#include "ops/arrays/reduce/reduction.hpp"
#include "ops/arrays/running_access.hpp"
#include "ops/output.hpp"
#include "ops/statistics/running_product.hpp"

namespace isokern {
namespace {

using detail::Arithmetic;
using detail::ExactInteger;

void expect_sum_if_exact(Op op, bool exact) {
  if (exact && op != Op::sum)
    throw InvalidArgument(fmt::format("{}: exact applies to sums alone; leave it out", op_name(op)));
}

void expect_elements(Op op, int64_t count) {
  if (count == 0 && !detail::accumulates(op))
    throw InvalidArgument(fmt::format("{}: there are no elements to choose from", op_name(op)));
}

// Rounding the exact sum to float32 first would round it twice.
void expect_wide_if_exact(DType result, bool exact) {
  if (exact && detail::is_half(result)) {
    throw InvalidArgument(fmt::format("sum: an exact sum cannot be rounded to {}; ask for the dtype float32",
                                      dtype_name(result)));
  }
}

bool may_overflow(const Arithmetic& arithmetic, int64_t length) {
  return itemsize(arithmetic.input) == 8 || itemsize(arithmetic.result) < 8 ||
         length > detail::kLongestSafeLine / 2 ||
         (detail::is_signed(arithmetic.input) && !detail::is_signed(arithmetic.result));
}

}  // namespace

detail::ReducePlan::ReducePlan(const ArraySpec& input, Op op, const ReduceOptions& options)
    : arithmetic(Arithmetic::of_parts(op_name(op), op, input.dtype, options.dtype, options.out)),
      axes(options.axis.numbers() ? resolve_axes(op_name(op), *options.axis.numbers(), input.rank())
                                  : all_axes(input.rank())),
      result{{}, is_complex(input.dtype) ? complex_dtype(arithmetic.result) : arithmetic.result} {
  expect_sum_if_exact(op, options.exact);
  expect_wide_if_exact(result.dtype, options.exact);
  std::ranges::sort(axes);
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool is_reduced = std::ranges::count(axes, axis) != 0;
    if (is_reduced) length *= input.shape[axis];
    if (!is_reduced || options.keepdims) result.shape.push_back(is_reduced ? 1 : input.shape[axis]);
  }
  expect_elements(op, length);
}

void detail::ReducePlan::run(const Array& input, const ReduceOptions& options, const Array& output) const {
  const Device device = choose_device(options.device, input.device(), arithmetic.demand());
  if (arithmetic.op == Op::prod) return reduce_product(arithmetic, device, input, axes, output);
  const bool floats = is_float(arithmetic.working);
  if (options.exact && !floats && may_overflow(arithmetic, length))
    return copy(output, fitted(exact_totals(device, input, axes), output.shape(), output.dtype()));
  const Reduction reduction{arithmetic, options.exact && floats};
  if (is_complex(input.dtype())) return reduction.run(device, parts_of(input), axes, parts_of(output));
  reduction.run(device, input, axes, output);
}

Array reduce(const Array& input, Op op, const ReduceOptions& options) {
  const detail::ReducePlan plan(detail::spec_of(input), op, options);
  detail::Output output(op_name(op), options.out, plan.result, input.device());
  output.forbid_overlap(input);
  plan.run(input, options, output.target());
  return std::move(output).finish();
}

RunningReduce::RunningReduce(const RunningReduceOptions& options) : options_(options) {
  expect_sum_if_exact(options.op, options.exact);
  detail::expect_continuable(options.op);
}

// The state of an exact sum of integers is an ExactInteger.
void RunningReduce::add(const Array& chunk) {
  const Arithmetic arithmetic =
      Arithmetic::of(op_name(options_.op), options_.op, chunk.dtype(), options_.dtype);
  expect_wide_if_exact(arithmetic.result, options_.exact);
  detail::expect_same_dtype(op_name(options_.op), dtype_, chunk.dtype());
  const Device device = detail::choose_device(options_.device, chunk.device(), arithmetic.demand());
  detail::refuse_capture("RunningReduce", device);
  if (options_.exact && !detail::is_float(arithmetic.working)) {
    const ExactInteger total = detail::RunningAccess::state_of<ExactInteger>(*this) +
                               detail::exact_totals(device, chunk, detail::all_axes(chunk.rank()))[0];
    state_ = state_.copy_to(Device());
    std::memcpy(state_.data(), &total, sizeof(total));
  } else if (chunk.size() > 0) {
    state_ = detail::Reduction{arithmetic, options_.exact}.advance(device, state_, count_, chunk.contiguous(),
                                                                   0, chunk.size());
  }
  count_ += chunk.size();
  dtype_ = chunk.dtype();
}

Array RunningReduce::result() const {
  if (!dtype_)
    throw InvalidArgument(fmt::format("{}: add a chunk before asking for the result", op_name(options_.op)));
  const Arithmetic arithmetic = Arithmetic::of(op_name(options_.op), options_.op, *dtype_, options_.dtype);
  expect_elements(options_.op, count_);
  if (count_ == 0) return Array::zeros({}, arithmetic.result);
  if (options_.exact && !detail::is_float(arithmetic.working)) {
    const ExactInteger totals[] = {detail::RunningAccess::state_of<ExactInteger>(*this)};
    return detail::fitted(totals, {}, arithmetic.result);
  }
  return detail::Reduction{arithmetic, options_.exact}.result_of(state_);
}

}  // namespace isokern
