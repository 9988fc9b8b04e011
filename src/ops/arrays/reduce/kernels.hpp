#pragma once

#include "isokern/device.hpp"
#include "ops/arrays/operands.hpp"
#include "ops/arrays/operators.hpp"

namespace isokern::detail {

/// Writes each line's result to `output`, or with a `state` only advances that.
struct ReduceKernels {
  LineKernel reduce;

  static ReduceKernels cpu();
  static ReduceKernels cuda();
  static ReduceKernels jit();
};

/// The same for correctly rounded sums of floats, whose state is an ExactSum.
struct ExactSumKernels {
  LineKernel reduce;

  static ExactSumKernels cpu();
  static ExactSumKernels cuda();
  static ExactSumKernels jit();
};

}  // namespace isokern::detail
