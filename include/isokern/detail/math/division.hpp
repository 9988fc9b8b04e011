#pragma once

#include "isokern/detail/math/floats.hpp"

// Remainders and whole quotients of floats.
namespace isokern::detail::math {

/// The exact remainder, where neither has a sign and the quotient is a number that R can count up to.
template <class R>
ISOKERN_INLINE R short_remainder(R a, R b) {
  // Rounding can only make the quotient one too large.
  const R rest = fma(-trunc(a / b), b, a);
  return where(a < b, a, where(rest < 0, rest + b, rest));
}

/// C's fmod.
template <class R>
ISOKERN_INLINE R float_fmod(R x, R y) {
  constexpr NumberOf<R> kCountable = kPower<R, kFractionBits<R>>;
  const R b = fabs(y);
  R a = fabs(x);
  // While the quotient is longer, each turn divides by b times a power of two.
  repeat_while([&] { return a > b * kCountable && b > 0 && a < kInfinity<R>; },
               [&] {
                 const Bits<R> fraction = to_bits(where(b < 1, b * kCountable, b)) & kFractionMask<R>;
                 const R level = from_bits<R>((to_bits(a) & ~kFractionMask<R>) | fraction);
                 a = short_remainder(a, at_least(level * (2 / kCountable), b));
               },
               a);
  return times_sign(short_remainder(a, b), x);
}

/// Whether rounding the quotient down differs from cutting it short.
template <class R>
ISOKERN_INLINE Condition<R> has_other_sign(R rest, R y) {
  return (rest < 0 && y > 0) || (rest > 0 && y < 0);
}

/// NumPy's remainder, which has the sign of y.
template <class R>
ISOKERN_INLINE R float_remainder(R x, R y) {
  const R rest = float_fmod(x, y);
  return times_sign(fabs(where(has_other_sign(rest, y), rest + y, rest)), y);
}

/// NumPy's floor_divide, which goes with that remainder.
template <class R>
ISOKERN_INLINE R float_floor_divide(R x, R y) {
  const R rest = float_fmod(x, y);
  const R cut = where(y == 0, x, x - rest) / y;
  const R near = where(has_other_sign(rest, y), cut - 1, cut);
  const R below = floor(near);
  const R whole = where(near - below > 0.5F, below + 1, below);
  return where(near == 0, flip_sign(R(0), to_bits(x) ^ to_bits(y)), whole);
}

}  // namespace isokern::detail::math
