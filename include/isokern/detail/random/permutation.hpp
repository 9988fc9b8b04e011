#pragma once

#include "isokern/detail/random/philox.hpp"

namespace isokern::detail::math {

template <class W>
ISOKERN_INLINE W folded_product(W x, uint32_t factor) {
  return multiply_high(x, W(factor)) ^ (x * factor);
}

template <class W>
ISOKERN_INLINE W feistel_hash(W x, W first_key, W second_key) {
  const W inner = folded_product(x ^ first_key, kPhiloxFactorA) + second_key;
  return folded_product(folded_product(inner, kPhiloxFactorC) ^ first_key, kPhiloxFactorA);
}

/// Where a random permutation of the numbers below `count` takes `index`. Any other index stays.
///
/// It is a Feistel network on a table of rows and columns that just holds them, applied again to an index
/// that lands past the end. The network adds, since with exclusive or all its permutations would be even.
template <class U>
ISOKERN_INLINE U permuted(U seed, U index, U count) {
  using W = Narrow<U>;
  const U last = at_least(count, U(1U)) - 1U;
  const W length =
      where(high_word(last) == 0U, bit_length(low_word(last)), bit_length(high_word(last)) + 32U);
  const W column_bits = (length + 1U) >> 1;
  const U shift = convert<uint64_t>(column_bits);
  const W last_column = low_word((U(1U) << shift) - 1U);
  const W rows = low_word(last >> shift) + 1U;
  const PhiloxBlock<W> key = philox(seed, Purpose::permutation, count);

  U place = index;
  Condition<U> is_pending = index < count && count > 1U;
  repeat_while([&] { return is_pending; },
               [&] {
                 W column = low_word(place) & last_column;
                 W row = low_word(place >> shift);
                 // A round divides the bias by about the table's size, so a small table needs more of them.
                 const W step = at_least(column_bits, W(1U));
                 W mixed = 0U;
                 repeat_while([&] { return mixed < step * 3U + 24U; },
                              [&] {
                                const W low_step = mixed * kPhiloxLowStep;
                                const W high_step = mixed * kPhiloxHighStep;
                                column = column + feistel_hash(row, key.a + low_step, key.b + high_step);
                                column = column & last_column;
                                const W hash = feistel_hash(column, key.c + low_step, key.d + high_step);
                                row = row + multiply_high(hash, rows);
                                row = at_most(row, row - rows);
                                mixed = mixed + step;
                              },
                              column, row, mixed);
                 place = convert<uint64_t>(row) << shift | convert<uint64_t>(column);
                 is_pending = place >= count;
               },
               place, is_pending);
  return place;
}

}  // namespace isokern::detail::math
