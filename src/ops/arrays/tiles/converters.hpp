#pragma once

#include <cstdint>

#include "isokern/dtype.hpp"

namespace isokern::detail::tiles {

using Convert = void (*)(const void* from, void* to, int64_t count);

/// Null if the bits stay. `clamps` keeps the identity of an extreme the largest or the lowest value.
Convert find_converter(DType from, DType to, bool clamps);

}  // namespace isokern::detail::tiles
