#pragma once

#include <limits>

#include "isokern/detail/math/arithmetic.hpp"

// What the mathematical functions share. R is a float of either precision, plain or recorded. Their bits are
// pinned, so no operation in them may be moved, merged or dropped unless every result stays the same.
namespace isokern::detail::math {

template <class R>
inline constexpr bool kIsSingle = sizeof(NumberOf<R>) == 4;

template <class R>
ISOKERN_INLINE constexpr NumberOf<R> by_precision(float narrow, double wide) {
  return kIsSingle<R> ? narrow : static_cast<NumberOf<R>>(wide);
}

/// The plain unsigned integer of R's size.
template <class R>
using Word = BitsOf<NumberOf<R>>;

template <class R>
inline constexpr int kWordBits = 8 * sizeof(NumberOf<R>);
template <class R>
inline constexpr int kFractionBits = std::numeric_limits<NumberOf<R>>::digits - 1;
template <class R>
inline constexpr int kExponentBias = std::numeric_limits<NumberOf<R>>::max_exponent - 1;
template <class R>
inline constexpr Word<R> kFractionMask = ~(~Word<R>{0} << kFractionBits<R>);
template <class R>
inline constexpr Word<R> kSignMask = Word<R>{1} << (kWordBits<R> - 1);
template <class R>
inline constexpr auto kInfinity = std::numeric_limits<NumberOf<R>>::infinity();
template <class R>
inline constexpr auto kNan = std::numeric_limits<NumberOf<R>>::quiet_NaN();
template <class R>
inline constexpr auto kLeastNormal = std::numeric_limits<NumberOf<R>>::min();

/// The bits of 2^n, which is normal, and that number.
template <class R, int n>
inline constexpr Word<R> kPowerBits = static_cast<Word<R>>(kExponentBias<R> + n) << kFractionBits<R>;
template <class R, int n>
inline constexpr auto kPower = __builtin_bit_cast(NumberOf<R>, kPowerBits<R, n>);

template <class R>
ISOKERN_INLINE Bits<R> to_bits(R x) {
  return reinterpret<Word<R>>(x);
}

template <class R>
ISOKERN_INLINE R from_bits(Bits<R> bits) {
  return reinterpret<NumberOf<R>>(bits);
}

template <class B>
ISOKERN_INLINE SignedBits<B> as_signed(B bits) {
  return reinterpret<NumberOf<SignedBits<B>>>(bits);
}

/// x, negated if the top bit of `bits` is set.
template <class R>
ISOKERN_INLINE R flip_sign(R x, Bits<R> bits) {
  return from_bits<R>(to_bits(x) ^ (bits & kSignMask<R>));
}

template <class R>
ISOKERN_INLINE R times_sign(R x, R sign) {
  return flip_sign(x, to_bits(sign));
}

/// Zeros, subnormals, negative numbers, infinity and NaN, in one comparison.
template <class R>
ISOKERN_INLINE Condition<R> is_not_positive_normal(R x) {
  constexpr Word<R> kLeast = kPowerBits<R, 1 - kExponentBias<R>>;
  return to_bits(x) - kLeast >= kPowerBits<R, kExponentBias<R> + 1> - kLeast;
}

/// As at_most, but a NaN stays.
template <class R>
ISOKERN_INLINE R capped(R x, NumberOf<R> bound) {
  return where(x > bound, R(bound), x);
}

/// A number in twice the precision.
template <class R>
struct Sum {
  R head;
  R rest;
};

/// Exact, if `large` is a multiple of the last place of `small`.
template <class R>
ISOKERN_INLINE Sum<R> exact_sum(R large, R small) {
  const R head = large + small;
  return {head, (large - head) + small};
}

/// a b + c, whose rest is right where c less the head is exact, as it is when they are within a factor of 2.
template <class R>
ISOKERN_INLINE Sum<R> precise_fma(R a, R b, R c) {
  const R head = fma(a, b, c);
  return {head, fma(a, b, c - head)};
}

template <class R>
struct Ratio {
  R above;
  R below;
};

template <class R>
struct Nearest {
  R whole;
  /// Its low bits are the same number plus the offset, in two's complement.
  Bits<R> bits;
};

/// The whole number nearest to x times `factor`, or any number if that product is past a quarter of 2^digits.
template <class R>
ISOKERN_INLINE Nearest<R> nearest(R x, NumberOf<R> factor, int offset = 0) {
  const NumberOf<R> shift = kPower<R, kFractionBits<R>> * 1.5F + offset;
  const R shifted = fma(x, R(factor), R(shift));
  return {shifted - shift, to_bits(shifted)};
}

/// The number whose biased exponent is in the low bits.
template <class R>
ISOKERN_INLINE R power_of_two(Bits<R> biased) {
  return from_bits<R>(biased << kFractionBits<R>);
}

/// Horner's rule over every other coefficient.
template <class R, class T, class... Higher>
ISOKERN_INLINE R alternate_terms(R square, T lowest, T /*skipped*/ = 0, Higher... higher) {
  if constexpr (sizeof...(Higher) == 0) {
    return lowest;
  } else {
    return fma(alternate_terms(square, higher...), square, R(lowest));
  }
}

template <int kDone, class R, class T, class... Higher>
ISOKERN_INLINE R higher_terms(R x, T lowest, Higher... higher) {
  if constexpr (sizeof...(Higher) == 0) {
    return lowest;
  } else if constexpr (kDone == 3 && sizeof...(Higher) > 10) {
    // One long chain would leave a CPU waiting. The lowest terms stay in it, since it rounds better.
    const R square = x * x;
    return fma(alternate_terms(square, higher...), x, alternate_terms(square, lowest, higher...));
  } else {
    return fma(higher_terms<kDone + 1>(x, higher...), x, R(lowest));
  }
}

/// The coefficients start with the constant.
template <class R, class... T>
ISOKERN_INLINE R polynomial(R x, T... coefficients) {
  return higher_terms<0>(x, coefficients...);
}

}  // namespace isokern::detail::math
