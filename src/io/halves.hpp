#pragma once

#include "isokern/array.hpp"

namespace isokern::detail {

/// Contiguous values on the host, as float32 if they are float16 or bfloat16.
Array without_halves(const Array& values);

}  // namespace isokern::detail
