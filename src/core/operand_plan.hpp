#pragma once

#include <functional>
#include <initializer_list>
#include <vector>

#include "isokern/array.hpp"

namespace isokern::detail {

/// The fewest nested loops that visit arrays together, in row-major order. The arrays are broadcast to one
/// shape. Axes of one element are dropped, and neighbours are merged where every array allows it.
class OperandPlan {
 public:
  struct Axis {
    int64_t extent;
    Shape strides;  ///< One for each operand, in elements.
  };
  using Operands = std::initializer_list<std::reference_wrapper<const Array>>;

  OperandPlan() = default;
  /// Throws InvalidArgument unless the shapes broadcast.
  explicit OperandPlan(Operands operands);
  /// Over some axes of the common shape alone.
  OperandPlan(Operands operands, const Shape& axes);

  /// The slowest comes first. There are none if one element is visited.
  const std::vector<Axis>& axes() const { return axes_; }

  /// For work whose order does not matter: puts the axes in the order of one operand's memory.
  void follow_memory_of(int operand);

  /// Adds an axis that is faster than those so far.
  void append(Axis axis);

 private:
  std::vector<Axis> axes_;
};

/// The axis numbers from 0 to `rank`, but for those `left_out`.
Shape all_axes(int rank, const Shape& left_out = {});

}  // namespace isokern::detail
