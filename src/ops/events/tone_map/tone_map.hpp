#pragma once

#include <cstdint>

#include "isokern/array.hpp"

namespace isokern::detail {

/// Turns counts into bytes by a scale that each item takes from its own counts: normalised ones, or a mask.
struct ToneMap {
  bool is_mask = false;
  double percentile = 100;
  bool white = false;

  int channels(int counted) const { return is_mask ? 3 : counted; }

  /// Both arrays are (items, channels, height, width) on `device`. The `counts` of at most `events` are
  /// spoilt.
  void apply(const Device& device, const Array& counts, int64_t events, const Array& bytes) const;
};

}  // namespace isokern::detail
