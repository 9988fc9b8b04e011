#pragma once

#include "isokern/detail/random/philox.hpp"

namespace isokern::detail::math {

/// What a vine's sample is made from. Philox gives two columns their 52 bits k each, and the number is
/// (k + 1/2) / 2^52.
template <class U>
Like<U, double> vine_uniform(U seed, U row, U column) {
  const auto [a, b, c, d] = philox(seed, Purpose::vine, row, low_word(column) >> 1);
  const Condition<U> is_even = (low_word(column) & 1U) == 0U;
  const U digits = joined(where(is_even, b, d), where(is_even, a, c)) >> 12;
  return from_bits<Like<U, double>>(digits | to_bits(1.0)) - (1 - 0x1p-53);
}

ISOKERN_REGISTER_FUNCTION(vine_uniform, 3, draws, "")

}  // namespace isokern::detail::math
