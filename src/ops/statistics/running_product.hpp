#pragma once

#include <optional>

#include "isokern/scan.hpp"
#include "ops/arrays/arithmetic.hpp"

// Products of elements, in the order that docs/statistics.md states. The outputs are contiguous.
namespace isokern::detail {

/// Along `axes`, which ascend.
void reduce_product(const Arithmetic& arithmetic, const Device& device, const Array& input, const Shape& axes,
                    const Array& output);

/// `output` may be the input.
void scan_product(const Arithmetic& arithmetic, const Device& device, const Array& input, int axis,
                  const ScanOptions& options, const Array& output);

}  // namespace isokern::detail
