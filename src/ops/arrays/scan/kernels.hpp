#pragma once

#include "isokern/device.hpp"
#include "ops/arrays/operands.hpp"
#include "ops/arrays/operators.hpp"

namespace isokern::detail {

struct ScanKernels {
  LineKernel scan;

  static ScanKernels cpu();
  static ScanKernels cuda();
  static ScanKernels jit();
};

}  // namespace isokern::detail
