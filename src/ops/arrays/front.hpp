#pragma once

#include <optional>
#include <string_view>

#include "isokern/array.hpp"
#include "isokern/detail/tree.hpp"

// What the fronts of scans and reductions share.
namespace isokern::detail {

/// Throws InvalidArgument unless the dtype is a 32- or 64-bit integer or float.
void expect_wide_dtype(std::string_view operation, DType dtype);

/// Throws InvalidArgument unless a chunk has the dtype of the earlier ones, if there were any.
void expect_same_dtype(std::string_view operation, std::optional<DType> earlier, DType dtype);

/// The axis counted from the front; throws InvalidArgument if the array has no such axis.
int resolve_axis(std::string_view operation, int axis, int rank);

BatchShape batch_along(const Shape& shape, int axis);

/// Whether host lines reach `device` a part at a time, each part going on from a running state.
bool streams_lines(const Device& device, const BatchShape& shape, DType dtype, bool on_host);

}  // namespace isokern::detail
