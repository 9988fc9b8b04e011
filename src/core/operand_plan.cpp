#include "core/operand_plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/layout.hpp"

namespace isokern::detail {
namespace {

Shape common_shape(OperandPlan::Operands operands) {
  Shape shape;
  for (const Array& operand : operands) shape = broadcast_shapes(shape, operand.shape());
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
  std::vector<Shape> strides;
  strides.reserve(operands.size());
  for (const Array& operand : operands) strides.push_back(broadcast_strides(operand, shape.size()));
  for (const int64_t index : axes) {
    Axis axis{shape[index], {}};
    for (const Shape& of_operand : strides) axis.strides.push_back(of_operand[index]);
    append(std::move(axis));
  }
}

void OperandPlan::follow_memory_of(int operand) {
  if (axes_.size() < 2) return;
  std::vector<Axis> sorted = std::exchange(axes_, {});
  // An axis that repeats elements goes outside, so that the inner loops move through memory.
  std::ranges::stable_sort(sorted, std::greater(), [&](const Axis& axis) {
    return axis.strides[operand] == 0 ? INT64_MAX : std::abs(axis.strides[operand]);
  });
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
