#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "isokern/error.hpp"
#include "isokern/shape.hpp"

namespace isokern::detail {

/// Throws InvalidArgument unless `shape` is that of a stack of frames.
inline void check_stack(const Shape& shape) {
  constexpr int64_t kShortestPictureSide = 8;
  if (shape.size() < 3 || std::ranges::count(shape, 0) > 0) {
    throw InvalidArgument(
        fmt::format("simulate: the frames must be a stack of shape (frames, height, width), not {}",
                    format_shape(shape)));
  }
  if (shape.size() == 3 && std::min(shape[0], shape[1]) >= kShortestPictureSide && shape[2] <= 4 &&
      shape[2] != 2) {
    throw InvalidArgument(fmt::format(
        "simulate: the shape {} looks like one picture, and events need a stack of frames; if these "
        "are frames {} wide, give them the shape (frames, height, width, 1)",
        format_shape(shape), shape[2]));
  }
}

}  // namespace isokern::detail
