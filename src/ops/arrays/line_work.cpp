#include "ops/arrays/line_work.hpp"

#include <algorithm>

#include "core/layout.hpp"
#include "core/operand_plan.hpp"
#include "core/placement.hpp"
#include "ops/arrays/front.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

std::optional<Walk> walk_of(const OperandPlan& plan) {
  if (plan.axes().size() > Walk::kMostAxes) return {};
  Walk walk;
  walk.rank = std::max(static_cast<int>(plan.axes().size()), 1);
  std::transform(plan.axes().rbegin(), plan.axes().rend(), walk.axes, [](const OperandPlan::Axis& axis) {
    return Walk::Axis{axis.extent, axis.strides[0], axis.strides[1]};
  });
  return walk;
}

void walk_packed_lines(ArrayOperands& operands, const BatchShape& shape, bool writes_each_element) {
  const auto [outer, length, inner] = shape;
  const Walk::Axis slabs{outer, length * inner, writes_each_element ? length * inner : inner};
  operands.along = {1, {{length, inner, writes_each_element ? inner : 0}}};
  operands.lines = inner == 1 ? Walk{1, {slabs}} : Walk{outer == 1 ? 1 : 2, {{inner, 1, 1}, slabs}};
}

/// What walk_any_lines() gives for packed arrays and one run of axes, at a fraction of its cost.
bool walk_plain_lines(ArrayOperands& operands, const Array& terms, const Shape& axes, const Array& output) {
  if (axes.empty() || !terms.is_contiguous() || !output.is_contiguous()) return false;
  if (std::ranges::adjacent_find(axes, [](int64_t axis, int64_t next) { return next != axis + 1; }) !=
      axes.end())
    return false;
  const BatchShape shape =
      batch_along(terms.shape(), static_cast<int>(axes.front()), static_cast<int>(axes.size()));
  if (shape.length == 1) return false;
  walk_packed_lines(operands, shape, output.size() == terms.size());
  if (shape.outer == 1) operands.lines.axes[shape.inner == 1 ? 0 : 1] = {};
  return true;
}

bool walk_any_lines(ArrayOperands& operands, const Array& terms, const Shape& axes, const Array& output) {
  OperandPlan across({terms, output}, all_axes(terms.rank(), axes));
  across.follow_memory_of(0);
  const std::optional<Walk> lines = walk_of(across);
  const std::optional<Walk> along = walk_of(OperandPlan({terms, output}, axes));
  if (!lines || !along) return false;
  operands.lines = *lines;
  operands.along = *along;
  return true;
}

void call_kernel(const LineWork& work, ArrayOperands& operands) {
  operands.op = work.arithmetic.op;
  operands.dtype = work.arithmetic.working;
  operands.input_dtype = work.arithmetic.input;
  operands.output_dtype = work.arithmetic.result;
  work.kernel(work.device, operands);
}

}  // namespace

bool LineWork::run_in_place(ArrayOperands operands, const Array& terms, const Shape& axes,
                            const Array& output) const {
  if (terms.device() != memory_of(device) || output.device() != terms.device()) return false;
  const auto [lowest, end] = address_range(terms);
  if (std::max({end - lowest, terms.size() * arithmetic.widest_bytes(), output.size_bytes()}) >
      chunk_bytes(device, true))
    return false;
  if (!walk_plain_lines(operands, terms, axes, output) && !walk_any_lines(operands, terms, axes, output))
    return false;
  operands.input = terms.raw_data();
  operands.output = output.raw_data();
  call_kernel(*this, operands);
  return true;
}

void LineWork::run_packed(ArrayOperands operands, const BatchShape& shape, bool writes_each_element) const {
  walk_packed_lines(operands, shape, writes_each_element);
  call_kernel(*this, operands);
}

}  // namespace isokern::detail
