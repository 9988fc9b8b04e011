#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/parts.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {

/// Signed integers of `bits` for values from -1 to 1, rounded to even. Counts those that are clamped.
inline std::vector<int32_t> quantized(const Array& samples, int bits, int64_t& clipped) {
  const double scale = std::ldexp(1.0, bits - 1);
  std::vector<int32_t> levels;
  visit_parts(samples, [&](auto parts) {
    levels.reserve(parts.size());
    for (const double value : parts) {
      if (std::isnan(value))
        throw InvalidArgument("the signal has a NaN, which integers cannot hold; write floats");
      const double level = std::rint(value * scale);
      clipped += level < -scale || level > scale - 1 ? 1 : 0;
      levels.push_back(static_cast<int32_t>(std::clamp(level, -scale, scale - 1)));
    }
  });
  return levels;
}

}  // namespace isokern::detail
