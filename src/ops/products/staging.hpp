#pragma once

#include "isokern/array.hpp"

// Copies and conversions that keep the order of an array's axes in memory, so that nothing is transposed.
namespace isokern::detail {

/// The elements from an array's lowest address to its highest.
int64_t span_of(const Array& array);

/// A new array without gaps, of the shape of `like`.
Array empty_like(const Array& like, DType dtype, const Device& device);

/// A copy without gaps in the memory of `device`, converted there.
Array staged(const Array& array, DType dtype, const Device& device);

/// As Traced::astype.
void convert_into(const Array& destination, const Array& source, const Device& device);

}  // namespace isokern::detail
