#pragma once

#include "isokern/isokern.hpp"

namespace isokern::testing {

/// Composes t -> factor * t + offset, which does not commute.
struct Affine {
  struct Value {
    uint32_t factor;
    uint32_t offset;
  };

  ISOKERN_FUNCTION static Value at(int64_t i) {
    return {static_cast<uint32_t>(i * 7918 + 1), static_cast<uint32_t>(i * i + 3)};
  }

  ISOKERN_FUNCTION void init(Value& map) const { map = {1, 0}; }
  ISOKERN_FUNCTION void join(Value& earlier, const Value& later) const {
    earlier = {earlier.factor * later.factor, earlier.offset * later.factor + later.offset};
  }
  ISOKERN_FUNCTION uint32_t final(const Value& map) const { return map.offset; }
};

}  // namespace isokern::testing
