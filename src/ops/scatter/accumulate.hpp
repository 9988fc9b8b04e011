#pragma once

#include "isokern/detail/function_ref.hpp"
#include "ops/scatter/contributions.hpp"

namespace isokern::detail::scatter {

/// Gets the planes of the cells and columns from those two on, of shape (planes, cells, columns).
using PlanesVisitor = FunctionRef<void(const Array& planes, int64_t first_cell, int64_t first_column)>;

/// Adds up the digits, for as many cells at a time as keep the planes within the size of the input and
/// output.
void for_each_part_of_planes(const Contributions& given, const FixedPoint& format, PlanesVisitor visit);

/// From planes to a matrix of floats, or from the only plane to one of integers.
void round_planes(const Array& planes, const FixedPoint& format, const Array& sums);

/// Fills a real array with an item for each cell, on any device.
void sum_cells(const Contributions& given, const Array& output);

/// The ways for wide rows of floats, which need no planes: each cell collects its own rows. `sums` is a
/// matrix on the device. False if they cannot take the call, or would be slower.
bool sum_rows_on_cpu(const Contributions& given, const Array& sums);
bool sum_rows_on_gpu(const Contributions& given, const Array& sums);

/// What a fused function takes in order to learn the float that it is to round to.
Argument rounding_to(DType result);

}  // namespace isokern::detail::scatter
