#pragma once

#include <optional>

#include "isokern/array.hpp"

#pragma GCC visibility push(default)

namespace isokern {

struct LinearScanOptions {
  /// What comes before the first element; 0 unless given. It broadcasts to the result without the axis.
  std::optional<Array> initial{};
  int axis = -1;
  std::optional<Device> device{};
  /// It must not overlap an operand.
  std::optional<Array> out{};
};

/// h[i] = a[i] h[i - 1] + b[i] along an axis, for real operands that broadcast. An output's bits depend on
/// the elements up to it alone.
Array linear_scan(const Array& a, const Array& b, const LinearScanOptions& options = {});

}  // namespace isokern

#pragma GCC visibility pop
