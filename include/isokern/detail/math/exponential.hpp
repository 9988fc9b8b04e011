#pragma once

#include "isokern/detail/math/coefficients.hpp"

namespace isokern {
namespace detail::math {

/// x - k log(2)
template <class R>
ISOKERN_INLINE R less_octaves(R x, R k) {
  return fma(k, R(-kLn2Rest<R>), fma(k, R(-kLn2Head<R>), x));
}

/// For |r| up to log(2) / 2.
template <class R>
ISOKERN_INLINE R exp_of_reduced(R r) {
  return fma(fma(exp_series(r), r, R(1)), r, R(1));
}

/// `near_one` times 2^k, where k is x / `octave` rounded. Far from 0 the result follows from x alone.
template <class R>
ISOKERN_INLINE R scale_exponential(R near_one, Nearest<R> k, R x, NumberOf<R> octave) {
  constexpr int kBias = kExponentBias<R>;
  const Bits<R> bits = to_bits(near_one) + (k.bits << kFractionBits<R>);
  R result = from_bits<R>(bits);
  only_if(
      !(fabs(x) < (kBias - 2) * octave),
      [&] {
        // A product does the end of the scaling, and so rounds to a subnormal or overflows.
        const R factor = where(x > 0, R(kPower<R, kBias - 1>), R(kPower<R, 1 - kBias>));
        const R scaled = from_bits<R>(bits - to_bits(factor) + kPowerBits<R, 0>);
        const R finite = where(x < -(kBias + kFractionBits<R> + 2) * octave, R(0), scaled);
        // By the bits, since nvcc 13.0 takes -|x| to be below a positive bound even if it is NaN.
        result = where(x >= (kBias + 2) * octave || isnan(x), x, finite) * factor;
      },
      result);
  return result;
}

template <class R>
ISOKERN_INLINE R exp(R x) {
  const Nearest<R> k = nearest(x, kLog2OfE<R>);
  return scale_exponential(exp_of_reduced(less_octaves(x, k.whole)), k, x, kLn2<R>);
}

template <class R>
ISOKERN_INLINE R exp_of_sum(Sum<R> x) {
  const Nearest<R> k = nearest(x.head, kLog2OfE<R>);
  const R r = fma(k.whole, R(-kLn2Head<R>), x.head) + fma(k.whole, R(-kLn2Rest<R>), x.rest);
  return scale_exponential(exp_of_reduced(r), k, x.head, kLn2<R>);
}

template <class R>
ISOKERN_INLINE R exp2(R x) {
  const Nearest<R> k = nearest(x, 1);
  const R r = x - k.whole;
  return scale_exponential(fma(exp2_series(r), r, R(1)), k, x, 1);
}

template <class R>
ISOKERN_INLINE R expm1(R x) {
  const R lowest = -(kFractionBits<R> + 3) * kLn2<R>;
  const R highest = (kExponentBias<R> + 1.25F) * kLn2<R>;
  const R bounded = at_most(at_least(x, lowest), highest);
  // Half the result is found, since 2^k itself may overflow.
  const Nearest<R> k = nearest(bounded, kLog2OfE<R>, kExponentBias<R> - 1);
  const R scale = power_of_two<R>(k.bits);
  const Sum<R> r = precise_fma(k.whole, R(-kLn2Rest<R>), fma(k.whole, R(-kLn2Head<R>), bounded));
  const R curve = fma(r.head * r.head, expm1_series(r.head), fma(r.rest, r.head, r.rest));
  const Sum<R> start = exact_sum(scale, R(-0.5F));
  const Sum<R> line = precise_fma(scale, r.head, start.head);
  const R half = line.head + fma(scale, curve, line.rest + start.rest);
  return where(fabs(x) > kPower<R, -kFractionBits<R> - 2>, half + half, x);
}

template <class R>
ISOKERN_INLINE R expit(R x) {
  const R small = exp(-fabs(x));
  return where(x < 0, small, R(1)) / (small + 1);
}

}  // namespace detail::math

ISOKERN_DEFINE_FUNCTION(exp, 1, reals, "e to the power x.")
ISOKERN_DEFINE_FUNCTION(exp2, 1, reals, "2 to the power x.")
ISOKERN_DEFINE_FUNCTION(expm1, 1, reals, "exp(x) - 1, with all its digits near 0.")
ISOKERN_DEFINE_FUNCTION(expit, 1, reals, "The logistic function, 1 / (1 + exp(-x)).")

}  // namespace isokern
