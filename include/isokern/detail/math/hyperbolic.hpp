#pragma once

#include "isokern/detail/math/logarithm.hpp"

namespace isokern {
namespace detail::math {

/// exp(a) 2^offset, where that is a normal number or NaN.
template <class R>
ISOKERN_INLINE R scaled_exp(R a, int offset) {
  const Nearest<R> k = nearest(a, kLog2OfE<R>, kExponentBias<R> + offset);
  return exp_of_reduced(less_octaves(a, k.whole)) * power_of_two<R>(k.bits);
}

/// (exp(a) + sign exp(-a)) / 2, which is finite a little further than exp(a) is.
template <class R>
ISOKERN_INLINE R mean_of_exponentials(R a, NumberOf<R> sign) {
  const R quarter = scaled_exp(capped(a, (kExponentBias<R> + 2.25F) * kLn2<R>), -2);
  return fma(1 / quarter, R(sign / 16), quarter) * 2;
}

template <class R>
ISOKERN_INLINE R sinh(R x) {
  const R a = fabs(x);
  const R z = a * a;
  return times_sign(where(a < 1, fma(a * z, sinh_series(z), a), mean_of_exponentials(a, -1)), x);
}

template <class R>
ISOKERN_INLINE R cosh(R x) {
  return mean_of_exponentials(fabs(x), 1);
}

template <class R>
ISOKERN_INLINE R tanh(R x) {
  const R a = fabs(x);
  const R z = a * a;
  const R far = fma(moderate_quotient(R(1), scaled_exp(at_most(a + a, R(40)), 0) + 1), R(-2), R(1));
  return times_sign(where(a > 0.625F, far, fma(a * z, tanh_series(z), a)), x);
}

/// From here on, asinh(x) and acosh(x) are log(2 x), and 1 + x is x.
template <class R>
inline constexpr auto kHugeHyperbolic = kPower<R, kFractionBits<R> + 2>;

template <class R>
ISOKERN_INLINE R log_doubled_if(Condition<R> doubles, Octave<R> octave) {
  return log_of_octave<R>({octave.excess, where(doubles, octave.doublings - 1, octave.doublings)});
}

template <class R>
ISOKERN_INLINE R asinh(R x) {
  const R a = fabs(x);
  const Condition<R> is_huge = a > kHugeHyperbolic<R>;
  const R excess = where(is_huge, a, fma(a, a / (sqrt(fma(a, a, R(1))) + 1), a));
  return times_sign(where(a < kInfinity<R>, log_doubled_if(is_huge, octave_of_one_plus(excess)), a), x);
}

template <class R>
ISOKERN_INLINE R acosh(R x) {
  const R t = x - 1;
  const Condition<R> is_far = t > 0.5625F;
  const Condition<R> is_huge = x > kHugeHyperbolic<R>;
  const R root = sqrt(where(is_far, fma(x, x, R(-1)), t + t));
  const R far = log_doubled_if(is_huge, octave_of_normal(where(is_huge, x, x + root), kLogOctave));
  return where(is_far, where(x < kInfinity<R>, far, x), fma(root * t, acosh_series(t), root));
}

template <class R>
ISOKERN_INLINE R atanh(R x) {
  const R a = fabs(x);
  const R gap = 1 - a;
  const R inside = log_of_octave(octave_of_one_plus(fma(a + a, a / gap, a + a))) * 0.5F;
  return times_sign(where(gap > 0, inside, where(gap == 0, R(kInfinity<R>), R(kNan<R>))), x);
}

}  // namespace detail::math

ISOKERN_DEFINE_FUNCTION(sinh, 1, reals, "The hyperbolic sine.")
ISOKERN_DEFINE_FUNCTION(cosh, 1, reals, "The hyperbolic cosine.")
ISOKERN_DEFINE_FUNCTION(tanh, 1, reals, "The hyperbolic tangent.")
ISOKERN_DEFINE_FUNCTION(asinh, 1, reals, "The inverse hyperbolic sine.")
ISOKERN_DEFINE_FUNCTION(acosh, 1, reals, "The inverse hyperbolic cosine.")
ISOKERN_DEFINE_FUNCTION(atanh, 1, reals, "The inverse hyperbolic tangent.")

}  // namespace isokern
