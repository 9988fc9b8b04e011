#pragma once

#include "isokern/detail/math/logarithm.hpp"

namespace isokern {
namespace detail::math {

/// C's rules for signs, zeros, infinities and NaN. `general` is exp(y log |x|).
template <class R>
ISOKERN_INLINE R special_power(R x, R y, R general) {
  const R base = fabs(x);
  const Condition<R> is_edge = base == 0 || base == kInfinity<R>;
  const R inverse = where(base == 0, R(kInfinity<R>), R(0));
  R size = where(is_edge && y > 0, base, where(is_edge && y < 0, inverse, general));
  size = where(x == 1 || y == 0 || (base == 1 && !isnan(y)), R(1), size);
  const R half = y * 0.5F;
  const R result = where(trunc(half) == half, size, times_sign(size, x));
  return where(x < 0 && !is_edge && trunc(y) != y, R(kNan<R>), where(trunc(y) == y, result, size));
}

template <class R>
ISOKERN_INLINE R pow(R x, R y) {
  const Sum<R> logarithm = precise_log(fabs(x));
  const R product = y * logarithm.head;
  R result = exp_of_sum<R>({product, fma(y, logarithm.rest, fma(y, logarithm.head, -product))});
  const Condition<R> has_no_fraction = (to_bits(y) & kFractionMask<R>) == 0;
  only_if(
      x < 0 || isnan(result) || has_no_fraction,
      [&] {
        // These four are one operation each, which a graph puts in the place of a constant exponent.
        result = where(y == 2, x * x, where(y == 1, x, special_power(x, y, result)));
        only_if(y == -1, [&] { result = 1 / x; }, result);
        only_if(y == 0.5F && x > 0, [&] { result = sqrt(x); }, result);
      },
      result);
  return result;
}

template <class R>
ISOKERN_INLINE R hypot(R x, R y) {
  const R squares = x * x + y * y;
  R result = sqrt(squares);
  only_if(
      !(squares > kPower<R, kFractionBits<R> + 2 - kExponentBias<R>> && squares < kInfinity<R>),
      [&] {
        constexpr int kStep = kIsSingle<R> ? 100 : 600;
        const R scale = where(squares < 1, R(kPower<R, kStep>), R(kPower<R, -kStep>));
        const R back = where(squares < 1, R(kPower<R, -kStep>), R(kPower<R, kStep>));
        const R a = x * scale;
        const R b = y * scale;
        result = where(isinf(x) || isinf(y), R(kInfinity<R>), sqrt(a * a + b * b) * back);
      },
      result);
  return result;
}

/// A float's bits are nearly a multiple of its logarithm. Taking 1 / n of them from these bits therefore
/// gives x^(-1 / n) within 3.5%, where `centring` evens out the error.
template <class R, int n>
ISOKERN_INLINE constexpr Word<R> inverse_root_bits(double centring) {
  return static_cast<Word<R>>((kExponentBias<R> - centring) * (n + 1) / n * kPower<double, kFractionBits<R>>);
}

template <class R>
ISOKERN_INLINE R rsqrt(R x) {
  constexpr Word<R> kStart = inverse_root_bits<R, 2>(0.045);
  const R guess = from_bits<R>(kStart - (to_bits(x) >> 1));
  const R near = guess * rsqrt_series(fma(-(x * guess), guess, R(1)));
  R result = fma(near * 0.5F, fma(-(x * near), near, R(1)), near);
  only_if(is_not_positive_normal(x), [&] { result = 1 / sqrt(x); }, result);
  return result;
}

template <class R>
ISOKERN_INLINE R cbrt(R x) {
  constexpr Word<R> kStart = inverse_root_bits<R, 3>(0.0495);
  constexpr int kLowBits = kWordBits<R> - 32;
  constexpr NumberOf<R> kThird = NumberOf<R>{1} / 3;
  // The last step's residual must not underflow.
  const Condition<R> is_small = fabs(x) < kPower<R, 60 - kExponentBias<R>>;
  const R a = fabs(x) * where(is_small, R(kPower<R, 90>), R(1));
  const auto third = multiply_high(convert<uint32_t>(to_bits(a) >> kLowBits), Like<R, uint32_t>(0x55555556U));
  R inverse = from_bits<R>(kStart - (convert<Word<R>>(third) << kLowBits));
  const auto residual = [&] { return fma(-(a * inverse), inverse * inverse, R(1)); };
  inverse = inverse * cbrt_series(residual());
  if constexpr (!kIsSingle<R>) inverse = fma(inverse * kThird, residual(), inverse);
  const R slope = inverse * inverse;
  const R near = a * slope;
  const R root = fma(fma(-(near * near), near, a), slope * kThird, near);
  return where(is_not_positive_normal(a), x, times_sign(root * where(is_small, R(kPower<R, -30>), R(1)), x));
}

}  // namespace detail::math

ISOKERN_DEFINE_FUNCTION(pow, 2, reals, "x to the power y.")
ISOKERN_DEFINE_FUNCTION(hypot, 2, reals, "sqrt(x * x + y * y), without overflow or underflow on the way.")
ISOKERN_DEFINE_FUNCTION(rsqrt, 1, reals, "1 / sqrt(x).")
ISOKERN_DEFINE_FUNCTION(cbrt, 1, reals, "The cube root.")

}  // namespace isokern
