#pragma once

#include "isokern/detail/math/logarithm.hpp"

// The error function, the normal law, and their inverses.
namespace isokern {
namespace detail::math {

template <class R>
ISOKERN_INLINE R erf(R x) {
  const R a = fabs(x);
  // A polynomial follows the fourth root of the tail well, which saves an exponential.
  const R root = erfc_root(at_most(a, R(by_precision<R>(4, 6))) - 1);
  const R square = root * root;
  return times_sign(where(a > 1, fma(-square, square, R(1)), fma(a, erf_series(a * a), a)), x);
}

/// exp(-(a^2 + shift) / width) is 2^k exp(-r / width).
template <class R>
struct GaussianExponent {
  R r;
  /// 2^(k + kHeadroom), which is normal where the result is not.
  R scale;

  static constexpr int kHeadroom = 64;
};

/// The square is never rounded alone, since the exponential would magnify that.
template <class R>
ISOKERN_INLINE GaussianExponent<R> gaussian_exponent(R a, NumberOf<R> shift, NumberOf<R> width) {
  const int offset = kExponentBias<R> + GaussianExponent<R>::kHeadroom;
  const Nearest<R> k = nearest(fma(a, a, R(shift)), -kLog2OfE<R> / width, offset);
  const R near = fma(a, a, fma(k.whole, R(width * kLn2Head<R>), R(shift)));
  return {fma(k.whole, R(width * kLn2Rest<R>), near), power_of_two<R>(k.bits)};
}

/// The tail is a density over a hazard, scale (1 + density) / (a + hazard), or `total` less that.
/// In this form the rounding of the hazard's denominator nearly cancels.
template <class R>
ISOKERN_INLINE R gaussian_tail(R a, R scale, R density, Ratio<R> hazard, Condition<R> is_complement,
                               R total) {
  const R quotient =
      moderate_quotient(fma(hazard.below, density, hazard.below), fma(a, hazard.below, hazard.above));
  return fma(quotient * kPower<R, -GaussianExponent<R>::kHeadroom>, where(is_complement, -scale, scale),
             where(is_complement, total, R(0)));
}

template <class R>
ISOKERN_INLINE R erfc(R x) {
  const R a = capped(fabs(x), by_precision<R>(10.1F, 27.3));
  const GaussianExponent<R> exponent = gaussian_exponent(a, kErfcShift<R>, 1);
  return gaussian_tail(a, exponent.scale, erfc_density(exponent.r), erfc_hazard(a), x < 0, R(2));
}

template <class R>
ISOKERN_INLINE R ndtr(R x) {
  const R a = capped(fabs(x), by_precision<R>(14.2F, 38.6));
  const GaussianExponent<R> exponent = gaussian_exponent(a, kNdtrShift<R>, 2);
  return gaussian_tail(a, exponent.scale, ndtr_density(exponent.r), ndtr_hazard(a), x > 0, R(1));
}

/// Gives `central` where 1 - y^2, which is `complement`, is not small. Elsewhere it is `factor` erfinv(y).
template <class R>
ISOKERN_INLINE R with_quantile_tails(R central, R y, R complement, NumberOf<R> factor) {
  // This is exp(-6.25), which one uniform number in a thousand passes.
  constexpr float kTail = 0.001931F;
  only_if(
      !(complement > kTail),
      [&] {
        const R s = sqrt(-log(complement));
        R correction = erfinv_tail(s - 4);
        only_if(
            s > 6,
            [&] {
              const Ratio<R> far = erfinv_far_tail(at_most(s, R(28)) - 6);
              correction = far.above / far.below;
            },
            correction);
        central = times_sign(fma(s, R(factor), correction * factor), y);
      },
      central);
  return central;
}

template <class R>
ISOKERN_INLINE R erfinv(R y) {
  const R a = fabs(y);
  const R complement = fma(-a, a, R(1));
  const R w = -log_of_octave(octave_of_normal(complement, kLogOctave));
  const R central = fma(a, fma(w, erfinv_series(w - 3), R(kErfinvExcess<R>)), a);
  return with_quantile_tails(times_sign(central, y), y, complement, 1);
}

template <class R>
ISOKERN_INLINE R ndtri(R p) {
  const R y = fma(p, R(2), R(-1));
  const R complement = fma(-p, p, p) * 4;
  const R w = -log_of_octave(octave_of_normal(complement, kLogOctave));
  const R central = fma(y, fma(w, ndtri_series(w - 3), R(kNdtriExcess<R>)), y);
  return with_quantile_tails(central, y, complement, kSqrt2<R>);
}

}  // namespace detail::math

ISOKERN_DEFINE_FUNCTION(erf, 1, reals, "The error function.")
ISOKERN_DEFINE_FUNCTION(erfc, 1, reals, "1 - erf(x), with all its digits in the tail.")
ISOKERN_DEFINE_FUNCTION(erfinv, 1, reals, "The inverse of erf.")
ISOKERN_DEFINE_FUNCTION(ndtr, 1, reals, "The probability that a standard normal number is below x.")
ISOKERN_DEFINE_FUNCTION(ndtri, 1, reals, "The inverse of ndtr: the standard normal quantile.")

}  // namespace isokern
