#pragma once

#include "isokern/array.hpp"

namespace isokern::detail {

/// A view from the element `first` on, which keeps the array alive.
Array view_of(const Array& array, int64_t first, Shape shape, Shape strides);

/// A view in which the axis `from` has become axis `to`.
Array moved_axis(const Array& array, int from, int to);

/// A view of the indices from `first` to `end` on the last axis.
Array last_axis_part(const Array& array, int64_t first, int64_t end);

/// A view that repeats the axes of one element. `shape` has the array's rank.
Array broadcast_to(const Array& array, const Shape& shape);

}  // namespace isokern::detail
