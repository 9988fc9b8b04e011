// A probability p is held as its tail: p up to one half, and -(1 - p) above. Both ends then keep all their
// digits, and 1 - p is a change of sign. A tail is never zero.

PORTABLE Condition is_upper(real tail) { return tail < literal(0.0); }
PORTABLE real probability_of(real tail) { return select(tail, literal(1.0) + tail, is_upper(tail)); }
PORTABLE real log_of_tail(real tail) { return log_near_one(probability_of(tail), tail); }

PORTABLE real tail_of_log(real log_p) {
  const Exponential parts = exponential_parts(at_most(log_p, -tiny()));
  return select(whole_of(parts), less_one(parts), log_p > literal(-0.6931471805599453));
}

// log(1 - exp(x)) for x < 0, and log(exp(x) - 1) for x > 0.
PORTABLE real log_one_minus_exp(real x) { return log_of_tail(-tail_of_log(x)); }
PORTABLE real log_exp_minus_one(real x) { return x + log_one_minus_exp(-x); }

// The standard normal distribution function. Far out it stops falling, below tiny().
PORTABLE real normal_tail(real z) {
#if F64
  const real size = at_most(magnitude(z), literal(37.4));
#else
  const real size = at_most(magnitude(z), literal(12.5));
#endif
  const real bell = whole_of(split_exponential((literal(-0.5) * size) * size));
  return negated_if(bell * scaled_normal_tail(size), z > literal(0.0));
}

// Its inverse is taken in two steps, so that two quantiles can share the first, which has no branch.
typedef struct {
  real depth;
  real ratio;
} Centre;

PORTABLE Centre centre_of(real tail) {
  const real size = magnitude(tail);
  Centre centre;
  centre.depth = -natural_log(size * fnma(literal(4.0), size, literal(4.0)));
  centre.ratio = quantile_ratio(centre.depth);
  return centre;
}

PORTABLE real quantile_from(Centre centre, real tail) {
  real ratio = centre.ratio;
  const Condition is_rare = centre.depth > literal(8.0);
  if (any_lane(is_rare)) {
    const real root = sqrt(magnitude(centre.depth));
    ratio = select(ratio, tail_quantile_ratio(root - literal(2.75)), is_rare);
#if F64
    const Condition is_far = root > literal(6.0);
    if (any_lane(is_far)) ratio = select(ratio, far_quantile_ratio(root - literal(6.0)), is_far);
#endif
  }
  return negated_if(fma(literal(2.0), magnitude(tail), literal(-1.0)) * ratio, is_upper(tail));
}

// In float32, for tails from 2^-23 on.
PORTABLE real normal_quantile(real tail) { return quantile_from(centre_of(tail), tail); }
