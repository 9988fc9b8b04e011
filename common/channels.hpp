#pragma once

#include <cstdint>

// How the shape of a matrix hints at the axis of time.
namespace isokern::common {

/// A longer axis is more likely to be time.
inline constexpr int64_t kMostObviousChannels = 16;

/// Whether these may be frames and channels, where a batch of rows is expected.
constexpr bool looks_like_frames(int64_t rows, int64_t columns) {
  return columns >= 1 && columns <= kMostObviousChannels && rows > columns;
}

}  // namespace isokern::common
