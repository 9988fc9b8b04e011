#pragma once

#include "isokern/array.hpp"

// Element-wise conversions. A returned array is contiguous and on the input's device, and is the input
// itself where that already serves.
namespace isokern::detail {

/// Bytes that are non-zero where an element is.
Array nonzero_flags(const Array& values);

/// Real numbers as float64, and complex ones as complex128. The result is on the host if their device has no
/// float64.
Array widened(const Array& values);

/// Real numbers as float32, by way of float64.
Array narrowed(const Array& values);

/// As NumPy's astype, though never from floats to integers, and to a half by way of float32. Integers that do
/// not fit wrap, unless it `clamps`.
Array cast(const Array& values, DType dtype, bool clamps = false);

}  // namespace isokern::detail
