#pragma once

#include "isokern/detail/math/logarithm.hpp"
#include "isokern/detail/random/philox.hpp"

// A distribution turns two words of its Value's size into two values, so a block holds four values of 32 bits
// or two of 64.
namespace isokern::detail::math {

template <class V>
struct ValuePair {
  V even;
  V odd;
};

template <class V, class W>
ISOKERN_INLINE V one_of(ValuePair<V> pair, W place) {
  return where((place & 1U) == 0U, pair.even, pair.odd);
}

template <class T, Purpose kGiven = Purpose::bits>
struct BitsDistribution {
  using Value = T;
  static constexpr Purpose kPurpose = kGiven;

  template <class B>
  static ISOKERN_INLINE ValuePair<B> of(B first, B second) {
    return {first, second};
  }
};

template <class T>
struct UniformDistribution {
  using Value = T;
  static constexpr Purpose kPurpose = kIsSingle<T> ? Purpose::uniform32 : Purpose::uniform64;

  template <class B>
  static ISOKERN_INLINE ValuePair<Like<B, T>> of(B first, B second) {
    return {fraction(first), fraction(second)};
  }

  template <class B>
  static ISOKERN_INLINE Like<B, T> fraction(B word) {
    constexpr int kDigits = kFractionBits<T> + 1;
    return convert<T>(as_signed(word >> (kWordBits<T> - kDigits))) * kPower<T, -kDigits>;
  }
};

/// Box and Muller's method.
template <class T>
struct NormalDistribution {
  using Value = T;
  static constexpr Purpose kPurpose = kIsSingle<T> ? Purpose::normal32 : Purpose::normal64;

  template <class B>
  static ISOKERN_INLINE ValuePair<Like<B, T>> of(B first, B second) {
    using R = Like<B, T>;
    constexpr T kStep = kPower<T, -kWordBits<T>>;
    constexpr T kAngleStep = kHalfPi<T> * kStep;
    // Small words convert exactly, so the tail has the whole word's resolution. Large ones would round up to
    // 1, and give two zeros.
    const R u =
        at_most(fma(convert<T>(first), R(kStep), R(kStep / 2)), R(1 - kPower<T, -kFractionBits<T> - 1>));
    const R size = moderate_root(log_of_octave(octave_of_normal(u, kLogOctave)) * -2);
    // With a sign on the radius, half a turn covers the circle, and half of that angle needs no reduction.
    const R radius = flip_sign(size, second << (kWordBits<T> - 1));
    const R half_angle = fma(convert<T>(as_signed(second)), R(kAngleStep), R(kAngleStep / 2));
    const R square = half_angle * half_angle;
    const R sine = fma(half_angle * square, sin_series(square), half_angle);
    const R chord = (radius + radius) * sine;
    return {fma(-chord, sine, radius), chord * fma(square, cos_series(square), R(1))};
  }
};

/// The value at a place of a block. Those at all its places share their work.
template <class Distribution, class U>
ISOKERN_INLINE auto draw_in_block(U seed, U block, U place) {
  const auto [a, b, c, d] = philox(seed, Distribution::kPurpose, block);
  const Narrow<U> at = low_word(place);
  if constexpr (sizeof(typename Distribution::Value) == 8) {
    return one_of(Distribution::of(joined(a, b), joined(c, d)), at);
  } else {
    return where((at & 2U) == 0U, one_of(Distribution::of(a, b), at), one_of(Distribution::of(c, d), at));
  }
}

/// The same by its index in the stream, with the least work for one value. The index is used through shifts
/// and masks alone, so that share_between_turns() can see what consecutive ones have in common.
template <class Distribution, class U>
ISOKERN_INLINE auto draw_alone(U seed, U index) {
  if constexpr (sizeof(typename Distribution::Value) == 8) {
    return draw_in_block<Distribution>(seed, index >> 1, index);
  } else {
    const auto [a, b, c, d] = philox(seed, Distribution::kPurpose, index >> 2);
    const Condition<U> is_early = (low_word(index) & 2U) == 0U;
    return one_of(Distribution::of(where(is_early, a, c), where(is_early, b, d)), low_word(index));
  }
}

}  // namespace isokern::detail::math
