#pragma once

#include <algorithm>
#include <cstdint>

#include "core/dtypes.hpp"

namespace isokern::detail {

struct IntegerRange {
  int64_t least;
  int64_t most;
};

/// The least and the greatest value of an integer or boolean dtype that int64 holds too.
inline IntegerRange integer_range(DType dtype) {
  if (dtype == DType::boolean) return {0, 1};
  const int digits = std::min(static_cast<int>(8 * itemsize(dtype)) - (is_signed(dtype) ? 1 : 0), 63);
  const int64_t most = INT64_MAX >> (63 - digits);
  return {is_signed(dtype) ? -most - 1 : 0, most};
}

}  // namespace isokern::detail
