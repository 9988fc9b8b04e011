#pragma once

#include "isokern/detail/random/philox.hpp"
#include "isokern/detail/random/sobol_table.hpp"

// A coordinate's binary digits are kept with the first in the lowest bit. Sums and products then change a
// digit by the earlier ones alone, which is what Owen's scrambling asks for.
namespace isokern::detail::math {

template <class W>
ISOKERN_INLINE W reversed_bits(W x) {
  uint32_t mask = UINT32_MAX;
  for (uint32_t step = 16; step > 0; step /= 2) {
    mask ^= mask << step;
    x = (x >> step & mask) | (x & mask) << step;
  }
  return x;
}

/// `value << shift` if that bit of `word` is set, else 0.
template <class W>
ISOKERN_INLINE W shifted_if(W word, W bit, W value, W shift) {
  return where((word >> (bit & 31U) & 1U) != 0U, value << (shift & 31U), W(0U));
}

/// The digits of a point in Gray code order, before scrambling. They are linear in the bits of the index.
///
/// By the direction numbers' recurrence, a factor of the dimension's polynomial in the index only moves the
/// digits on by its degree. So the index is written in that base, and only the initial numbers are needed.
template <class U>
ISOKERN_INLINE Narrow<U> sobol_digits(U index, U dimension) {
  using W = Narrow<U>;
  const W entry = at_most(low_word(dimension), W(kSobolDimensions - 1)) * 3U;
  const W last_word = sobol_word(entry + 2U);
  const W degree = last_word >> 28;
  const W lower_terms = last_word >> 14 & 0x3FFFU;

  W code = low_word(index) ^ low_word(index) >> 1;
  const W length = bit_length(code);
  W digits = 0U;
  W base = 0U;
  repeat_while([&] { return base < length; },
               [&] {
                 // Division leaves the remainder at `base`, and the quotient above it.
                 W bit = length;
                 repeat_while([&] { return bit > base + degree; },
                              [&] {
                                bit = bit - 1U;
                                code = code ^ shifted_if(code, bit, lower_terms, bit - degree);
                              },
                              bit, code);
                 W low = sobol_word(entry);
                 W middle = sobol_word(entry + 1U);
                 W high = last_word;
                 W k = 0U;
                 repeat_while([&] { return base + k < bit; },
                              [&] {
                                const W own = W(1U) << k;
                                digits = digits ^ shifted_if(code, base + k, own | (low & (own - 1U)), base);
                                low = low >> k | middle << 1 << (31U - k);
                                middle = middle >> k | high << 1 << (31U - k);
                                high = high >> k;
                                k = k + 1U;
                              },
                              digits, low, middle, high, k);
                 base = base + degree;
               },
               code, digits, base);
  return digits;
}

/// Owen's scrambling by a hash, in the manner of Laine and Karras. The first sum alone makes it uniform.
template <class U>
ISOKERN_INLINE Narrow<U> scrambled_digits(U seed, U digits, U dimension) {
  const auto key = philox(seed, Purpose::sobol, dimension);
  Narrow<U> x = low_word(digits) + key.a;
  x = x ^ (x * (kPhiloxFactorA << 1));
  x = x * (key.b | 1U) + key.c;
  x = x ^ (x * (key.d << 1));
  x = x * kPhiloxLowStep + key.d;
  return x ^ (x * (kPhiloxFactorC << 1));
}

/// The fraction of the digits that T holds, or the middle of their cell, which is never 0.
template <class T, bool kIsCentred, class W>
ISOKERN_INLINE Like<W, T> sobol_coordinate(W digits) {
  constexpr int kDigits = kIsSingle<T> ? (kIsCentred ? 23 : 24) : 32;
  const Like<W, T> cell = convert<T>(reversed_bits(digits) >> (32 - kDigits));
  return (kIsCentred ? cell + 0.5F : cell) * kPower<T, -kDigits>;
}

}  // namespace isokern::detail::math
