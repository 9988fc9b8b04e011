#pragma once

#include "isokern/device.hpp"
#include "ops/arrays/lines.hpp"

namespace isokern::detail {

struct ScanKernels {
  /// No extent is 0.
  void (*scan)(const Device& device, const ArrayOperands& operands);

  static ScanKernels cpu();
  static ScanKernels cuda();
  static ScanKernels jit();
};

}  // namespace isokern::detail
