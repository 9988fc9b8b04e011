#pragma once

#include "isokern/detail/math/angles.hpp"

namespace isokern {
namespace detail::math {

template <class R>
ISOKERN_INLINE R square_of_sum(Sum<R> r) {
  return fma(r.head, r.head, (r.head + r.head) * r.rest);
}

/// The sine of r and so many quarter turns, negated if the top bit of `sign` is set.
template <class R>
ISOKERN_INLINE R turned_sine(Sum<R> r, Bits<R> quarters, Bits<R> sign) {
  const R z = square_of_sum(r);
  const R sine = r.head + fma(r.head * z, sin_series(z), r.rest);
  const R cosine = fma(z, cos_series(z), R(1));
  return flip_sign(where((quarters & 1) == 0, sine, cosine), (quarters << (kWordBits<R> - 2)) ^ sign);
}

template <class R>
ISOKERN_INLINE R sin(R x) {
  const ReducedAngle<R> reduced = reduce_angle(fabs(x));
  return turned_sine(reduced.angle, reduced.quarters, to_bits(x));
}

template <class R>
ISOKERN_INLINE R cos(R x) {
  const ReducedAngle<R> reduced = reduce_angle(fabs(x));
  return turned_sine(reduced.angle, reduced.quarters + 1, 0);
}

template <class R>
ISOKERN_INLINE R tan(R x) {
  const ReducedAngle<R> reduced = reduce_angle(fabs(x));
  const Sum<R> r = reduced.angle;
  const R z = square_of_sum(r);
  const Sum<R> tangent = exact_sum(r.head, fma(r.head * z, tan_series(z), r.rest));
  // A reciprocal may double the tangent's rounding, counted in last places, so that is taken back.
  const R rough = -1 / tangent.head;
  const R turned = fma(rough, fma(rough, tangent.rest, fma(rough, tangent.head, R(1))), rough);
  return times_sign(where((reduced.quarters & 1) == 0, tangent.head, turned), x);
}

/// quarters pi / 2 + asin(r), where z is r^2. Given 2 r in its place, it doubles the inverse sine.
template <class R>
ISOKERN_INLINE R turned_arcsine(R quarters, R r, R z) {
  return fma(quarters, R(kQuarterTurnHead<R>), r) +
         fma(r * z, asin_series(z), quarters * kQuarterTurnRest<R>);
}

/// Past 1/2, asin(a) is pi / 2 - 2 asin(sqrt(z)), where z is what this gives. Up to there, it gives a^2.
template <class R>
ISOKERN_INLINE R arcsine_square(R a) {
  return where(a > 0.5F, fma(a, R(-0.5F), R(0.5F)), a * a);
}

template <class R>
ISOKERN_INLINE R asin(R x) {
  const R a = fabs(x);
  const R z = arcsine_square(a);
  const R r = where(a > 0.5F, sqrt(z) * -2, a);
  return times_sign(turned_arcsine(where(a > 0.5F, R(1), R(0)), r, z), x);
}

template <class R>
ISOKERN_INLINE R acos(R x) {
  const R a = fabs(x);
  const R z = arcsine_square(a);
  const R r = where(a > 0.5F, times_sign(sqrt(z) * 2, x), -x);
  return turned_arcsine(where(a > 0.5F, where(x < 0, R(2), R(0)), R(1)), r, z);
}

/// quarters pi / 2 + atan(r), for |r| up to 1.
template <class R>
ISOKERN_INLINE R turned_arctangent(R quarters, R r) {
  const R z = r * r;
  return fma(quarters, R(kHalfPi<R>), r) + fma(r * z, atan_series(z), quarters * kHalfPiRest<R>);
}

template <class R>
ISOKERN_INLINE R atan(R x) {
  const R a = fabs(x);
  const Condition<R> is_steep = a > 1;
  const R r = where(is_steep, -(1 / at_least(a, R(1))), a);
  return times_sign(turned_arctangent(where(is_steep, R(1), R(0)), r), x);
}

template <class R>
ISOKERN_INLINE R atan2(R y, R x) {
  const R rise = fabs(y);
  const R run = fabs(x);
  const Condition<R> is_steep = rise > run;
  const R quotient = where(is_steep, run, rise) / where(is_steep, rise, run);
  // Two zeros and two infinities have no quotient.
  const R slope = times_sign(where(rise == run, where(run == 0, R(0), R(1)), quotient), x);
  const R quarters = where(is_steep, R(1), where(signbit(x), R(2), R(0)));
  return times_sign(turned_arctangent(quarters, where(is_steep, -slope, slope)), y);
}

}  // namespace detail::math

ISOKERN_DEFINE_FUNCTION(sin, 1, reals, "The sine of an angle in radians.")
ISOKERN_DEFINE_FUNCTION(cos, 1, reals, "The cosine of an angle in radians.")
ISOKERN_DEFINE_FUNCTION(tan, 1, reals, "The tangent of an angle in radians.")
ISOKERN_DEFINE_FUNCTION(asin, 1, reals, "The inverse sine, from -pi / 2 to pi / 2.")
ISOKERN_DEFINE_FUNCTION(acos, 1, reals, "The inverse cosine, from 0 to pi.")
ISOKERN_DEFINE_FUNCTION(atan, 1, reals, "The inverse tangent, from -pi / 2 to pi / 2.")
ISOKERN_DEFINE_FUNCTION(atan2, 2, reals, "The angle, from -pi to pi, of the point x up and y across.")

}  // namespace isokern
