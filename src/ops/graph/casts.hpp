#pragma once

#include "ops/functions/values.hpp"

// Conversions between any two real dtypes. `Place` is OnHost or InKernel.
namespace isokern::detail {

/// Integers wrap, and floats round once to nearest. A float that becomes an integer is cut towards zero and
/// kept within range, and NaN becomes 0.
template <class Place>
typename Place::Handle cast_value(typename Place::Handle value, DType from, DType to);

/// Between dtypes of one size.
template <class Place>
typename Place::Handle bit_cast_value(typename Place::Handle value, DType from, DType to);

}  // namespace isokern::detail
