#pragma once

#include <cstdint>

#include "ops/arrays/operators.hpp"

namespace isokern::detail::tiles {

/// The numbers in a built-in operator, for code that is not compiled for each.
struct OperatorBits {
  uint64_t flip = 0;  ///< See Extreme.
  uint64_t identity = 0;

  template <class Operator>
  static OperatorBits of(const Operator& op) {
    OperatorBits bits{0, bit_cast<BitsOf<typename Operator::Element>>(op.identity())};
    if constexpr (requires { op.flip; }) bits.flip = op.flip;
    return bits;
  }
};

/// Calls `visitor` with an unsigned integer of the size of a working dtype.
template <class Visitor>
void visit_working_word(DType dtype, const Visitor& visitor) {
  if (itemsize(dtype) == 4) return visitor(uint32_t{});
  visitor(uint64_t{});
}

}  // namespace isokern::detail::tiles
