#pragma once

#include <cstdint>
#include <optional>

#include "isokern/array.hpp"
#include "ops/dsp/frames.hpp"

namespace isokern::detail {

/// The lines along one axis of two arrays, as they lie.
struct StridedLines {
  int64_t count;
  Frames from;
  Frames to;
};

/// None unless both arrays are in the memory of `device` and one launch can see them as frames; the caller
/// then copies them to rows. Their other axes match, but one array may have a further last one, of which this
/// takes item 0. A kernel may look for up to `reach` items past the end of a line.
std::optional<StridedLines> strided_lines(const Device& device, const Array& input, const Array& output,
                                          int axis, int64_t reach);

}  // namespace isokern::detail
