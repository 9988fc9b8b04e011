#pragma once

#include "ops/arrays/arithmetic.hpp"
#include "ops/arrays/operands.hpp"

namespace isokern::detail {

/// Describes arrays to a back end's scan or reduction, and calls it. `operands` bring the rest of the call.
struct LineWork {
  Arithmetic arithmetic;
  Device device;
  LineKernel kernel;

  /// Runs on arrays where they lie, if it can, and returns whether it did. The output broadcasts to the shape
  /// of the terms. Those of a line follow `axes` in row-major order.
  bool run_in_place(ArrayOperands operands, const Array& terms, const Shape& axes, const Array& output) const;

  /// Runs on packed lines, at which `operands` point.
  void run_packed(ArrayOperands operands, const BatchShape& shape, bool writes_each_element) const;
};

}  // namespace isokern::detail
