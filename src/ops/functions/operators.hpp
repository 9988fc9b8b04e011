#pragma once

#include "isokern/detail/math/arithmetic.hpp"

// The functions behind operators. Plain numbers have C++'s own, so these are in the table alone.
namespace isokern {
namespace detail::math {

template <class V>
V add(V a, V b) {
  return convert<NumberOf<V>>(wrapping(a) + wrapping(b));
}

template <class V>
V subtract(V a, V b) {
  return convert<NumberOf<V>>(wrapping(a) - wrapping(b));
}

template <class V>
V multiply(V a, V b) {
  return convert<NumberOf<V>>(wrapping(a) * wrapping(b));
}

template <class R>
R divide(R a, R b) {
  return a / b;
}

/// A negative exponent gives the quotient, cut towards zero.
template <class V>
V integer_pow(V base, V exponent) {
  using T = NumberOf<V>;
  const Condition<V> is_inverse = signbit(exponent);
  V result = where(is_inverse && abs(base) != T(1), V(T(0)), V(T(1)));
  V rest = where(is_inverse, exponent & T(1), exponent);
  repeat_while([&] { return rest != T(0); },
               [&] {
                 result = where((rest & T(1)) != T(0), multiply(result, base), result);
                 base = square(base);
                 rest = rest >> T(1);
               },
               result, base, rest);
  return result;
}

template <class V>
V left_shift(V x, V count) {
  using T = NumberOf<V>;
  constexpr BitsOf<T> kLast = 8 * sizeof(T) - 1;
  return where(wrapping(count) > kLast, V(T(0)), convert<T>(wrapping(x) << (wrapping(count) & kLast)));
}

template <class V>
V right_shift(V x, V count) {
  using T = NumberOf<V>;
  constexpr BitsOf<T> kLast = 8 * sizeof(T) - 1;
  const V shifted = x >> convert<T>(at_most(wrapping(count), kLast));
  return kIsSigned<V> ? shifted : where(wrapping(count) > kLast, V(T(0)), shifted);
}

template <class V>
V invert(V x) {
  if constexpr (std::is_same_v<NumberOf<V>, bool>) {
    return !x;
  } else {
    return ~x;
  }
}

template <class V>
V logical_not(V x) {
  return !x;
}

#define ISOKERN_BINARY(name, symbol, Result) \
  template <class V>                         \
  Result name(V a, V b) {                    \
    return a symbol b;                       \
  }

ISOKERN_BINARY(bitwise_and, &, V)
ISOKERN_BINARY(bitwise_or, |, V)
ISOKERN_BINARY(bitwise_xor, ^, V)
ISOKERN_BINARY(logical_and, &&, V)
ISOKERN_BINARY(logical_or, ||, V)
ISOKERN_BINARY(logical_xor, !=, V)
ISOKERN_BINARY(less, <, Condition<V>)
ISOKERN_BINARY(less_equal, <=, Condition<V>)
ISOKERN_BINARY(greater, >, Condition<V>)
ISOKERN_BINARY(greater_equal, >=, Condition<V>)
ISOKERN_BINARY(equal, ==, Condition<V>)
ISOKERN_BINARY(not_equal, !=, Condition<V>)

#undef ISOKERN_BINARY

}  // namespace detail::math

ISOKERN_REGISTER_FUNCTION(add, 2, numbers, "x + y.")
ISOKERN_REGISTER_FUNCTION(subtract, 2, numbers, "x - y.")
ISOKERN_REGISTER_FUNCTION(multiply, 2, numbers, "x * y.")
ISOKERN_REGISTER_FUNCTION(divide, 2, quotients, "x / y.")
ISOKERN_REGISTER_FUNCTION(negative, 1, arithmetic, "-x.")
ISOKERN_REGISTER_FUNCTION(integer_pow, 2, integers, "")
ISOKERN_REGISTER_FUNCTION(left_shift, 2, integers, "x << y, which is 0 if y is negative or past the width.")
ISOKERN_REGISTER_FUNCTION(right_shift, 2, integers,
                          "x >> y, which is the sign if y is negative or past the width.")
ISOKERN_REGISTER_FUNCTION(invert, 1, bits, "~x.")
ISOKERN_REGISTER_FUNCTION(bitwise_and, 2, bits, "x & y.")
ISOKERN_REGISTER_FUNCTION(bitwise_or, 2, bits, "x | y.")
ISOKERN_REGISTER_FUNCTION(bitwise_xor, 2, bits, "x ^ y.")
ISOKERN_REGISTER_FUNCTION(logical_not, 1, logic, "Whether x is 0.")
ISOKERN_REGISTER_FUNCTION(logical_and, 2, logic, "Whether neither is 0.")
ISOKERN_REGISTER_FUNCTION(logical_or, 2, logic, "Whether either is not 0.")
ISOKERN_REGISTER_FUNCTION(logical_xor, 2, logic, "Whether just one is not 0.")
ISOKERN_REGISTER_FUNCTION(less, 2, test, "x < y.")
ISOKERN_REGISTER_FUNCTION(less_equal, 2, test, "x <= y.")
ISOKERN_REGISTER_FUNCTION(greater, 2, test, "x > y.")
ISOKERN_REGISTER_FUNCTION(greater_equal, 2, test, "x >= y.")
ISOKERN_REGISTER_FUNCTION(equal, 2, test, "x == y.")
ISOKERN_REGISTER_FUNCTION(not_equal, 2, test, "x != y.")

}  // namespace isokern
