#pragma once

#include "isokern/array.hpp"

#pragma GCC visibility push(default)

namespace isokern {

/// The values in another dtype, as NumPy's astype gives them, in C order. A contiguous array of that dtype is
/// returned as it is. The result is where the input is, or on the host if that device lacks float64 and the
/// conversion needs it. Throws InvalidArgument if only one of the two dtypes is complex.
Array astype(const Array& values, DType dtype);

}  // namespace isokern

#pragma GCC visibility pop
