#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/ranking.hpp"
#include "isokern/array.hpp"
#include "isokern/detail/tree.hpp"
#include "isokern/scan.hpp"

// What the fronts of scans and reductions share.
namespace isokern::detail {

/// Throws InvalidArgument unless a chunk has the dtype of the earlier ones, if there were any.
void expect_same_dtype(std::string_view operation, std::optional<DType> earlier, DType dtype);

/// Throws InvalidArgument for an operator that has no running state.
void expect_continuable(Op op);

/// The lines along `axes` neighbouring axes, from `axis` on.
BatchShape batch_along(const Shape& shape, int axis, int axes = 1);

/// Whether lines reach a kernel a part at a time, each part going on from a running state.
inline bool streams_lines(const BatchShape& shape, int64_t most_elements) {
  return shape.inner == 1 && shape.length > most_elements;
}

/// Neighbouring lines of one slab, which is all that follows one index of the axes before the axis.
struct SlabPanel {
  int64_t slab;
  int64_t first_column;
  int64_t columns;

  /// Its part of a contiguous array with that shape, as a strided array of shape (length, columns).
  Array of(const Array& array, const BatchShape& shape) const;
};

/// Cuts slabs that are too large for one launch, or for the device's memory. None if they fit. They are
/// `resident` if all the arrays of the call are in that memory.
std::vector<SlabPanel> panels_for(const Device& device, const BatchShape& shape, int64_t element_bytes,
                                  bool resident);

}  // namespace isokern::detail
