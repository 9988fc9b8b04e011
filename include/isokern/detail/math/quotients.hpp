#pragma once

#include "isokern/detail/math/arithmetic.hpp"
#include "isokern/detail/math/division.hpp"

// Whole quotients and remainders, as NumPy has them. An integer divided by 0 gives 0 for both.
namespace isokern {
namespace detail::math {

template <class V>
struct Division {
  V quotient;
  V rest;
};

template <class V>
ISOKERN_INLINE Division<V> truncating_division(V a, V b) {
  using T = NumberOf<V>;
  // The lowest number divided by -1 would trap.
  const Condition<V> negates = Condition<V>(kIsSigned<V>) && b == T(-1);
  const V divisor = where(b == T(0) || negates, V(T(1)), b);
  const V whole = a / divisor;
  return {where(b == T(0), V(T(0)), where(negates, negative(a), whole)), a - whole * divisor};
}

template <class V>
ISOKERN_INLINE Division<V> flooring_division(V a, V b) {
  using T = NumberOf<V>;
  const Division<V> cut = truncating_division(a, b);
  if (!kIsSigned<V>) return cut;
  const Condition<V> is_high = cut.rest != T(0) && signbit(cut.rest ^ b);
  return {cut.quotient - where(is_high, V(T(1)), V(T(0))), cut.rest + where(is_high, b, V(T(0)))};
}

template <class V>
ISOKERN_INLINE V floor_divide(V a, V b) {
  if constexpr (kIsFloat<V>) {
    return float_floor_divide(a, b);
  } else {
    return flooring_division(a, b).quotient;
  }
}

template <class V>
ISOKERN_INLINE V remainder(V a, V b) {
  if constexpr (kIsFloat<V>) {
    return float_remainder(a, b);
  } else {
    return flooring_division(a, b).rest;
  }
}

template <class V>
ISOKERN_INLINE V fmod(V a, V b) {
  if constexpr (kIsFloat<V>) {
    return float_fmod(a, b);
  } else {
    return truncating_division(a, b).rest;
  }
}

}  // namespace detail::math

ISOKERN_DEFINE_FUNCTION(floor_divide, 2, arithmetic, "x // y.")
ISOKERN_DEFINE_FUNCTION(remainder, 2, arithmetic, "x % y, with the sign of y.")
ISOKERN_DEFINE_FUNCTION(fmod, 2, arithmetic, "The remainder with the sign of x.")

}  // namespace isokern
