#pragma once

#include "isokern/array.hpp"

namespace isokern::detail {

/// Assigns by index between two non-empty arrays of one shape and dtype on one device.
void copy_strided(const Array& destination, const Array& source);

}  // namespace isokern::detail
