#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "isokern/detail/portability.hpp"

// Mathematics is written once, as templates over a type that is either a plain number or a Register, which
// records what is done with it. This file has all that such a template may use beside C++'s operators. Both
// operands of an operator have one type, or one is a constant. Conditions are joined with && and ||, whose
// two sides may both be evaluated, and nothing branches but through only_if and repeat_while.
namespace isokern::detail::math {

template <class T>
class Register;

template <class V>
struct Kind {
  using Number = V;
  template <class T>
  using With = T;
};

template <class V>
struct Kind<Register<V>> {
  using Number = V;
  template <class T>
  using With = Register<T>;
};

/// The plain type of a value.
template <class V>
using NumberOf = typename Kind<V>::Number;

/// A T that is plain or recorded as V is.
template <class V, class T>
using Like = typename Kind<V>::template With<T>;

template <class V>
using Condition = Like<V, bool>;
/// The unsigned and the signed integer of V's size.
template <class V>
using Bits = Like<V, BitsOf<NumberOf<V>>>;
template <class V>
using SignedBits = Like<V, std::make_signed_t<BitsOf<NumberOf<V>>>>;

template <class T>
concept Plain = std::is_arithmetic_v<T>;

template <Plain T>
ISOKERN_INLINE T where(bool condition, T chosen, T otherwise) {
  return condition ? chosen : otherwise;
}

/// As a cast, but not from or to bool. A float must be in the range of the integer that it becomes.
template <class To, Plain T>
ISOKERN_INLINE To convert(T value) {
  return static_cast<To>(value);
}

template <class To, Plain T>
ISOKERN_INLINE To reinterpret(T value) {
  return bit_cast<To>(value);
}

/// The bound is no NaN, and is the result if `value` is one. Of two zeros either may come.
template <Plain T>
ISOKERN_INLINE T at_most(T value, std::type_identity_t<T> bound) {
  return value < bound ? value : bound;
}

template <Plain T>
ISOKERN_INLINE T at_least(T value, std::type_identity_t<T> bound) {
  return value > bound ? value : bound;
}

// a / b and sqrt(a), where each operand is NaN or between 2^-60 and 2^60 in size.
template <Plain T>
ISOKERN_INLINE T moderate_quotient(T a, T b) {
  return a / b;
}

template <Plain T>
ISOKERN_INLINE T moderate_root(T a) {
  return std::sqrt(a);
}

ISOKERN_INLINE uint32_t multiply_high(uint32_t a, uint32_t b) {
  return static_cast<uint32_t>(uint64_t{a} * b >> 32);
}

// IEEE's operations on floats.
using std::ceil, std::fabs, std::floor, std::fma, std::rint, std::sqrt, std::trunc;

/// The index must be in range even where the result is not used.
template <class T, size_t N>
ISOKERN_INLINE T lookup(const T (&table)[N], uint32_t index) {
  return table[index];
}

/// For work that few elements need. `changed` names each variable that the body assigns to.
template <class Body, Plain... T>
ISOKERN_INLINE void only_if(bool condition, const Body& body, T&... /*changed*/) {
  if (condition) body();
}

template <class Test, class Body, Plain... T>
ISOKERN_INLINE void repeat_while(const Test& test, const Body& body, T&... /*changed*/) {
  while (test()) body();
}

}  // namespace isokern::detail::math
