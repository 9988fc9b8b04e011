#pragma once

#include "isokern/array.hpp"

// Element-wise conversions. A returned array is contiguous, and is the input itself where that already
// serves. It is on the input's device, or on the host if that device cannot convert to or from float64.
namespace isokern::detail {

/// As NumPy's astype, between real dtypes or between complex ones. Integers that do not fit wrap, unless it
/// `clamps`.
Array cast(const Array& values, DType dtype, bool clamps = false);

/// Real numbers as float64, and complex ones as complex128.
Array widened(const Array& values);

/// Real numbers as float32, by way of float64.
Array narrowed(const Array& values);

/// Bytes that are non-zero where an element is.
Array nonzero_flags(const Array& values);

}  // namespace isokern::detail
