#pragma once

#include "io/file.hpp"
#include "io/npy_header.hpp"
#include "isokern/npy.hpp"

namespace isokern::detail {

/// Changes the byte order of a contiguous host array.
void reverse_bytes(const Array& elements);

}  // namespace isokern::detail
