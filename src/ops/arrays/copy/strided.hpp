#pragma once

#include "isokern/array.hpp"

namespace isokern::detail {

struct StridedCopyKernels {
  /// Assigns by index between two non-empty arrays of one shape and dtype on one device.
  void (*copy)(const Array& destination, const Array& source);

  static StridedCopyKernels cpu();
  static StridedCopyKernels cuda() { return cpu(); }
  static StridedCopyKernels jit();
};

}  // namespace isokern::detail
