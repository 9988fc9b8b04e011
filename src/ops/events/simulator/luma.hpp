#pragma once

#include "isokern/array.hpp"

namespace isokern::detail {

/// A frame as contiguous float32 linear luma of shape (height, width). Only a frame that is such already
/// stays on its GPU. Throws InvalidArgument for what is no frame.
Array linear_luma(const Array& frame);

}  // namespace isokern::detail
