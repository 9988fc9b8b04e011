#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "isokern/array.hpp"

namespace isokern::detail {

/// The number of elements. Throws InvalidArgument for a negative extent or too many axes, and
/// OutOfMemory if their bytes are beyond any address space.
int64_t checked_size(const Shape& shape, DType dtype);

/// The axis counted from the front; throws InvalidArgument if the array has no such axis.
int resolve_axis(std::string_view operation, int64_t axis, int rank);

/// The same for several, none of which may come twice.
Shape resolve_axes(std::string_view operation, Shape axes, int rank);

/// The stride along an axis of the `rank` that the array is broadcast to: 0 where it repeats.
int64_t broadcast_stride(const Array& array, int64_t axis, int64_t rank);

/// A view of complex numbers as reals, with one more axis for the two parts.
Array parts_of(const Array& array);

/// A view of an array's bytes as elements of a dtype that is no larger, with one more axis for the pieces.
Array pieces_of(const Array& array, DType dtype);

/// The lowest address of a non-empty array, and the one past its highest.
std::pair<intptr_t, intptr_t> address_range(const Array& array);

/// Whether the two arrays are the same elements in the same order.
bool same_elements(const Array& a, const Array& b);

/// Whether the address ranges of the two arrays meet.
bool may_overlap(const Array& a, const Array& b);

/// Whether two arrays of one dtype have an element in common.
bool share_elements(const Array& a, const Array& b);

/// False if the strides show that each index has an address of its own.
bool may_repeat_elements(const Array& array);

}  // namespace isokern::detail
