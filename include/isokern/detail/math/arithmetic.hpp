#pragma once

#include "isokern/detail/math/function.hpp"

// The functions whose results are exact, or rounded once.
namespace isokern {
namespace detail::math {

template <class V>
inline constexpr bool kIsFloat = std::is_floating_point_v<NumberOf<V>>;
template <class V>
inline constexpr bool kIsSigned = std::is_signed_v<NumberOf<V>>;

/// The value in a type whose arithmetic wraps, since a signed overflow is undefined in C++.
template <class V>
ISOKERN_INLINE auto wrapping(V x) {
  return convert<std::conditional_t<kIsFloat<V>, NumberOf<V>, BitsOf<NumberOf<V>>>>(x);
}

template <class V>
ISOKERN_INLINE V negative(V x) {
  return convert<NumberOf<V>>(-wrapping(x));
}

template <class V>
ISOKERN_INLINE V abs(V x) {
  if constexpr (kIsFloat<V>) {
    return fabs(x);
  } else {
    return kIsSigned<V> ? at_least(x, negative(x)) : x;
  }
}

template <class V>
ISOKERN_INLINE V square(V x) {
  return convert<NumberOf<V>>(wrapping(x) * wrapping(x));
}

// By the bits, since a WGSL compiler may take a number to equal itself.
template <class V>
ISOKERN_INLINE Condition<V> exceeds_finite(V x, int steps) {
  using T = NumberOf<V>;
  if constexpr (kIsFloat<V>) {
    constexpr auto kInfinity = static_cast<BitsOf<T>>(sizeof(T) == 4 ? 0x7F800000 : 0x7FF0000000000000);
    return (reinterpret<BitsOf<T>>(x) & (~BitsOf<T>() >> 1)) >= kInfinity + steps;
  } else {
    return false;
  }
}

template <class V>
ISOKERN_INLINE Condition<V> isnan(V x) {
  return exceeds_finite(x, 1);
}

template <class V>
ISOKERN_INLINE Condition<V> isfinite(V x) {
  return !exceeds_finite(x, 0);
}

template <class V>
ISOKERN_INLINE Condition<V> isinf(V x) {
  return exceeds_finite(x, 0) && !isnan(x);
}

template <class V>
ISOKERN_INLINE Condition<V> signbit(V x) {
  if constexpr (kIsSigned<V>) {
    return reinterpret<NumberOf<SignedBits<V>>>(x) < 0;
  } else {
    return false;
  }
}

template <class R>
ISOKERN_INLINE R copysign(R x, R sign) {
  using Word = BitsOf<NumberOf<R>>;
  constexpr Word kMagnitude = ~Word() >> 1;
  return reinterpret<NumberOf<R>>((reinterpret<Word>(x) & kMagnitude) |
                                  (reinterpret<Word>(sign) & ~kMagnitude));
}

template <class V>
ISOKERN_INLINE V sign(V x) {
  using T = NumberOf<V>;
  return where(x > T(0), V(T(1)), where(x == T(0), V(T(0)), where(isnan(x), x, V(T(-1)))));
}

template <class V>
ISOKERN_INLINE V minimum(V a, V b) {
  return kIsFloat<V> ? where(a <= b || isnan(a), a, b) : at_most(a, b);
}

template <class V>
ISOKERN_INLINE V maximum(V a, V b) {
  return kIsFloat<V> ? where(a >= b || isnan(a), a, b) : at_least(a, b);
}

template <class V>
ISOKERN_INLINE V fmin(V a, V b) {
  return where(a <= b || isnan(b), a, b);
}

template <class V>
ISOKERN_INLINE V fmax(V a, V b) {
  return where(a >= b || isnan(b), a, b);
}

template <class V>
ISOKERN_INLINE V clip(V x, V least, V most) {
  return minimum(maximum(x, least), most);
}

}  // namespace detail::math

ISOKERN_DEFINE_FUNCTION(abs, 1, numbers, "The absolute value. That of the lowest integer wraps to itself.")
ISOKERN_DEFINE_FUNCTION(square, 1, arithmetic, "x times x.")
ISOKERN_DEFINE_FUNCTION(sign, 1, arithmetic, "-1, 0 or 1, and NaN for NaN.")
ISOKERN_DEFINE_FUNCTION(copysign, 2, reals, "The magnitude of x with the sign of y.")
ISOKERN_DEFINE_FUNCTION(signbit, 1, test, "Whether the sign is set, as it is for -0.")
ISOKERN_DEFINE_FUNCTION(isnan, 1, test, "Whether x is NaN.")
ISOKERN_DEFINE_FUNCTION(isinf, 1, test, "Whether x is an infinity.")
ISOKERN_DEFINE_FUNCTION(isfinite, 1, test, "Whether x is neither NaN nor an infinity.")
ISOKERN_DEFINE_FUNCTION(minimum, 2, numbers, "The lesser. NaN wins, and of equals the first.")
ISOKERN_DEFINE_FUNCTION(maximum, 2, numbers, "The greater. NaN wins, and of equals the first.")
ISOKERN_DEFINE_FUNCTION(fmin, 2, numbers, "The lesser, where a number wins over NaN.")
ISOKERN_DEFINE_FUNCTION(fmax, 2, numbers, "The greater, where a number wins over NaN.")
ISOKERN_DEFINE_FUNCTION(clip, 3, numbers, "minimum(maximum(x, y), z).")
ISOKERN_DEFINE_FUNCTION(sqrt, 1, reals, "The square root, correctly rounded.")
ISOKERN_DEFINE_FUNCTION(fma, 3, reals, "x times y plus z, rounded once.")
ISOKERN_DEFINE_FUNCTION(floor, 1, rounding, "The greatest whole number that is not above x.")
ISOKERN_DEFINE_FUNCTION(ceil, 1, rounding, "The least whole number that is not below x.")
ISOKERN_DEFINE_FUNCTION(trunc, 1, rounding, "x without its fraction.")
ISOKERN_DEFINE_FUNCTION(rint, 1, reals, "The nearest whole number, and of two the even one.")

ISOKERN_REGISTER_FUNCTION(where, 3, choice, "y where x holds, and z elsewhere.")
ISOKERN_OVERLOADS_OF_3(where)

template <detail::math::Plain A, detail::math::Plain B>
ISOKERN_INLINE std::common_type_t<A, B> where(bool condition, A chosen, B otherwise) {
  return condition ? chosen : otherwise;
}

}  // namespace isokern
