#pragma once

#include <cstdint>

#include "isokern/array.hpp"

namespace isokern::detail {

/// The number of elements. Throws InvalidArgument for a negative extent or too many axes, and
/// OutOfMemory if their bytes are beyond any address space.
int64_t checked_size(const Shape& shape, DType dtype);

/// Whether the two arrays are the same elements in the same order.
bool same_elements(const Array& a, const Array& b);

/// Whether the address ranges of the two arrays meet.
bool may_overlap(const Array& a, const Array& b);

/// Whether two arrays of one dtype have an element in common.
bool share_elements(const Array& a, const Array& b);

/// False if the strides show that each index has an address of its own.
bool may_repeat_elements(const Array& array);

}  // namespace isokern::detail
