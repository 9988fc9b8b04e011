#pragma once

#include <cstdint>

#include "core/cost.hpp"
#include "isokern/array.hpp"

// What the signal operations cost, for `auto`.
namespace isokern::detail {

/// Transforms of `length` points that fill or empty `transformed`. `other` is the array at their other end.
Work transform_work(const Array& other, const Array& transformed, int64_t length);

/// Each output is a sum of `terms` products.
Work direct_work(const Array& signal, const Array& output, int64_t terms);

/// By transforms of blocks, for a shorter operand of `length` elements.
Work overlap_save_work(const Array& signal, const Array& taps, const Array& output, int64_t length);

}  // namespace isokern::detail
