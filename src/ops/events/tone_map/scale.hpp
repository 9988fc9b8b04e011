#pragma once

#include <cstdint>

#include "isokern/detail/portability.hpp"
#include "ops/events/tone_map/tone_map.hpp"

namespace isokern::detail {

/// NumPy's linear rule, for `size` counts of which `at(rank)` tells each in order. 1 if there are none.
template <class At>
ISOKERN_INLINE double percentile_of(int64_t size, const At& at, double percent) {
  const int64_t last = size - 1;
  if (last < 0) return 1;
  const double position = percent / 100 * static_cast<double>(last);
  const auto rank = static_cast<int64_t>(position);
  const double fraction = position - static_cast<double>(rank);
  const auto below = static_cast<double>(at(rank));
  const double gap = rank < last ? static_cast<double>(at(rank + 1)) - below : 0;
  return fraction < 0.5 ? below + gap * fraction : (below + gap) - gap * (1 - fraction);
}

/// `full` is the count at which the scale ends.
ISOKERN_INLINE uint8_t byte_for(const ToneMap& tone_map, uint64_t count, double full) {
  if (!tone_map.is_mask) {
    const auto largest = static_cast<uint64_t>(full);
    return static_cast<uint8_t>((count * 255 + largest / 2) / largest);
  }
  const auto value = static_cast<float>(count);
  const auto most = static_cast<float>(full);
  const float level = (value < most ? value : most) / most;
  return static_cast<uint8_t>((tone_map.white ? 1 - level : level) * 255);
}

}  // namespace isokern::detail
