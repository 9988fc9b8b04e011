#pragma once

#include "isokern/detail/math/logarithm.hpp"

namespace isokern {
namespace detail::math {

template <class R>
ISOKERN_INLINE R lgamma(R x) {
  const R a = fabs(x);
  const Sum<R> logarithm = precise_log(a);
  // Stirling's series serves from 3 on. Below 1, gamma(a) is gamma(1 + a) / a.
  const Condition<R> is_small = a < 3;
  const R t = where(a < 1, a, a - 1);
  const Ratio<R> ratio = lgamma_ratio(t);
  const R quotient = where(is_small, ratio.above, R(1)) / where(is_small, ratio.below, a);
  const R stirling = fma(quotient, stirling_series(quotient * quotient), R(kStirling<R>));
  const R series = where(is_small, fma(t, t, -t) * quotient, stirling);
  const R head = where(is_small, logarithm.head, logarithm.head - 1);
  const R weight = where(is_small, R(0), a - 0.5F);
  const R whole_weight = where(a < 1, R(-1), weight);
  R result = fma(whole_weight, head, fma(whole_weight, logarithm.rest, series));
  only_if(
      !(x > 0 && x < kInfinity<R>),
      [&] {
        // gamma(-a) gamma(a) is -pi / (a sin(pi a)). The large terms cancel, so they meet before any
        // rounding.
        const R d = fabs(a - rint(a));
        const R z = d * d;
        const Sum<R> sine = precise_log(fma(d * z, scaled_sinpi_series(z), d) * at_least(a, R(1)));
        const R negated = fma(weight, head, sine.head) + (fma(weight, logarithm.rest, series) + sine.rest);
        result = where(d == 0 || a == kInfinity<R>, R(kInfinity<R>), -negated);
      },
      result);
  return result;
}

}  // namespace detail::math

ISOKERN_DEFINE_FUNCTION(lgamma, 1, reals, "The logarithm of the gamma function's absolute value.")

}  // namespace isokern
