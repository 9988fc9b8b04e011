#pragma once

#include <optional>

#include "isokern/array.hpp"

#pragma GCC visibility push(default)

namespace isokern {

struct TrapezoidOptions {
  /// The distance between two samples.
  double dx = 1;
  int axis = -1;
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// The integral of real samples along an axis, by the trapezoidal rule. Integers give float64.
Array trapezoid(const Array& y, const TrapezoidOptions& options = {});

}  // namespace isokern

#pragma GCC visibility pop
