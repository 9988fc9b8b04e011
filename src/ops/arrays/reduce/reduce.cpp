#include "isokern/reduce.hpp"

#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "core/backend.hpp"
#include "core/placement.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/front.hpp"
#include "ops/arrays/reduce/exact_integers.hpp"
#include "ops/arrays/reduce/reduction.hpp"
#include "ops/arrays/running_access.hpp"
#include "ops/output.hpp"

namespace isokern {
namespace {

using detail::Arithmetic;
using detail::BatchShape;
using detail::ExactInteger;

void expect_sum_if_exact(Op op, bool exact) {
  if (exact && op != Op::sum)
    throw InvalidArgument(fmt::format("{}: exact applies to sums alone; leave it out", op_name(op)));
}

void expect_elements(Op op, int64_t count) {
  if (count == 0 && op != Op::sum)
    throw InvalidArgument(fmt::format("{}: there are no elements to choose from", op_name(op)));
}

bool may_overflow(const Arithmetic& arithmetic, int64_t length) {
  return !arithmetic.widens || length > detail::kLongestSafeLine / 2 ||
         (detail::is_signed(arithmetic.input) && !detail::is_signed(arithmetic.result));
}

}  // namespace

Array reduce(const Array& input, Op op, const ReduceOptions& options) {
  const Arithmetic arithmetic = Arithmetic::of(op_name(op), op, input.dtype(), options.dtype, options.out);
  expect_sum_if_exact(op, options.exact);
  BatchShape shape{.length = input.size()};
  Shape result_shape;
  if (options.axis) {
    const int axis = detail::resolve_axis(op_name(op), *options.axis, input.rank());
    shape = detail::batch_along(input.shape(), axis);
    result_shape = input.shape();
    result_shape.erase(result_shape.begin() + axis);
  }
  expect_elements(op, shape.length);
  const Device device = detail::choose_device(options.device, input.device(), arithmetic.demand());
  detail::Output output(op_name(op), options.out, std::move(result_shape), arithmetic.result, input.device());
  output.forbid_overlap(input);

  const Array& target = output.target();
  const bool floats = detail::is_float(arithmetic.working);
  if (options.exact && !floats && may_overflow(arithmetic, shape.length)) {
    copy(target, detail::fitted(detail::exact_totals(device, input.contiguous(), shape), target.shape(),
                                target.dtype()));
  } else {
    detail::Reduction{arithmetic, options.exact && floats}.run(device, input.contiguous(), shape, target);
  }
  return std::move(output).finish();
}

RunningReduce::RunningReduce(const RunningReduceOptions& options) : options_(options) {
  expect_sum_if_exact(options.op, options.exact);
}

// The state of an exact sum of integers is an ExactInteger.
void RunningReduce::add(const Array& chunk) {
  const Arithmetic arithmetic =
      Arithmetic::of(op_name(options_.op), options_.op, chunk.dtype(), options_.dtype);
  detail::expect_same_dtype(op_name(options_.op), dtype_, chunk.dtype());
  const Device device = detail::choose_device(options_.device, chunk.device(), arithmetic.demand());
  detail::refuse_capture("RunningReduce", device);
  if (options_.exact && !detail::is_float(arithmetic.working)) {
    const ExactInteger total = detail::RunningAccess::state_of<ExactInteger>(*this) +
                               detail::exact_totals(device, chunk.contiguous(), {.length = chunk.size()})[0];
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
