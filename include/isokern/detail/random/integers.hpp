#pragma once

#include "isokern/detail/random/distributions.hpp"

namespace isokern::detail::math {

/// The first 64 binary digits of the fraction that an integer is drawn with.
using FractionDistribution = BitsDistribution<uint64_t, Purpose::integers>;

template <class U>
struct WideProduct {
  U low;
  U high;
};

/// word (most + 1)
template <class U>
ISOKERN_INLINE WideProduct<U> times_count(U word, U most) {
  using W = Narrow<U>;
  const auto product = [](W a, W b) { return joined(a * b, multiply_high(a, b)); };
  // A product of two words leaves room for two more.
  const U lowest = product(low_word(word), low_word(most)) + (word & UINT32_MAX);
  const U first = product(high_word(word), low_word(most)) + (word >> 32) + (lowest >> 32);
  const U second = product(low_word(word), high_word(most)) + (first & UINT32_MAX);
  return {joined(low_word(lowest), low_word(second)),
          product(high_word(word), high_word(most)) + (first >> 32) + (second >> 32)};
}

/// floor((most + 1) x), for an endless random fraction x that starts with `word`. That has no bias. More
/// digits are drawn only while they could carry into the result.
template <class U>
ISOKERN_INLINE U integer_up_to(U seed, U index, U word, U most) {
  WideProduct<U> scaled = times_count(word, most);
  only_if(
      scaled.low > ~most,
      [&] {
        Narrow<U> turn = 0U;
        repeat_while([&] { return scaled.low > ~most; },
                     [&] {
                       turn = turn + 1U;
                       const auto more = philox(seed, Purpose::integers, index, turn);
                       const WideProduct<U> next = times_count(joined(more.a, more.b), most);
                       const U sum = scaled.low + next.high;
                       scaled = {where(sum == UINT64_MAX, next.low, U(0U)),
                                 where(sum < next.high, scaled.high + 1U, scaled.high)};
                     },
                     scaled.low, scaled.high, turn);
      },
      scaled.high);
  return scaled.high;
}

}  // namespace isokern::detail::math
