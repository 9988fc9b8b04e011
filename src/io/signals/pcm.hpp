#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "core/dtypes.hpp"
#include "isokern/array.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {

/// Calls `visit` with the real numbers of a contiguous host array of floats or complex numbers.
template <class Visit>
void visit_parts(const Array& array, const Visit& visit) {
  visit_float(part_dtype(array.dtype()), [&]<class T>(T) {
    with_standard_floats(
        [&] { visit(std::span(static_cast<T*>(array.raw_data()), array.size_bytes() / sizeof(T))); });
  });
}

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
