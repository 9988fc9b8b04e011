#pragma once

#include <span>
#include <vector>

#include "isokern/array.hpp"

// Sums of integers that never wrap.
namespace isokern::detail {

using ExactInteger = __int128;

/// Lines up to this long cannot overflow 64 bits with terms of 32.
inline constexpr int64_t kLongestSafeLine = int64_t{1} << 32;

/// The sums along `axes`, in C order.
std::vector<ExactInteger> exact_totals(const Device& device, const Array& input, const Shape& axes);

/// A host array of the totals. Throws InvalidArgument if `dtype` cannot hold one.
Array fitted(std::span<const ExactInteger> totals, const Shape& shape, DType dtype);

}  // namespace isokern::detail
