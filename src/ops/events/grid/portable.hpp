#pragma once

#include "isokern/array.hpp"
#include "ops/events/grid/kernels.hpp"

namespace isokern::detail {

/// The range of `times`, from a sample if that looks sorted. The caller must verify it.
/// Host times are examined on `host`.
TimeRange guess_range(const Array& times, const Device& host);

/// Writes uint64 `counts` as the dtype of `output`, which is on the same device.
void convert_counts(const Array& output, const Array& counts);

/// Writes them as uint8, with the largest at 255.
void normalize_counts(const Array& output, const Array& counts, const Device& device);

}  // namespace isokern::detail
