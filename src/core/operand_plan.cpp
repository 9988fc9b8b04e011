#include "core/operand_plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/layout.hpp"

namespace isokern::detail {
namespace {

Shape common_shape(OperandPlan::Operands operands) {
  Shape shape;
  for (const Array& operand : operands) {
    if (operand.shape() != shape)
      shape = shape.empty() ? operand.shape() : broadcast_shapes(shape, operand.shape());
  }
  return shape;
}

}  // namespace

Shape all_axes(int rank, const Shape& left_out) {
  Shape axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(left_out, axis) == 0) axes.push_back(axis);
  }
  return axes;
}

OperandPlan::OperandPlan(Operands operands)
    : OperandPlan(operands, all_axes(static_cast<int>(common_shape(operands).size()))) {}

OperandPlan::OperandPlan(Operands operands, const Shape& axes) {
  if (axes.empty()) return;
  const Shape shape = common_shape(operands);
  axes_.reserve(axes.size());
  for (const int64_t index : axes) {
    Axis axis{shape[index], {}};
    for (const Array& operand : operands)
      axis.strides.push_back(broadcast_stride(operand, index, std::ssize(shape)));
    append(std::move(axis));
  }
}

void OperandPlan::follow_memory_of(int operand) {
  // An axis that repeats elements goes outside, so that the inner loops move through memory.
  const auto step = [&](const Axis& axis) {
    return axis.strides[operand] == 0 ? INT64_MAX : std::abs(axis.strides[operand]);
  };
  if (std::ranges::is_sorted(axes_, std::greater(), step)) return;
  std::vector<Axis> sorted = std::exchange(axes_, {});
  std::ranges::stable_sort(sorted, std::greater(), step);
  for (Axis& axis : sorted) append(std::move(axis));
}

void OperandPlan::append(Axis axis) {
  if (axis.extent == 1) return;
  const auto continues = [&](int64_t outer, int64_t inner) { return outer == inner * axis.extent; };
  if (!axes_.empty() && std::ranges::equal(axes_.back().strides, axis.strides, continues)) {
    axis.extent *= axes_.back().extent;
    axes_.pop_back();
  }
  axes_.push_back(std::move(axis));
}

}  // namespace isokern::detail
