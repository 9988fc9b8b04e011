// A probability p is held as its tail: p up to one half, and -(1 - p) above. Both ends then keep all their
// digits, and 1 - p is a change of sign. A tail is never zero.

PORTABLE Condition is_upper(real tail) { return tail < literal(0.0); }
PORTABLE real probability_of(real tail) { return select(tail, literal(1.0) + tail, is_upper(tail)); }
PORTABLE real log_of_tail(real tail) { return log_near_one(probability_of(tail), tail); }

// The difference of the two probabilities.
PORTABLE real tail_difference(real a, real b) {
  const real zero = literal(0.0);
  const real one = literal(1.0);
  return (a - b) + (select(zero, one, is_upper(a)) - select(zero, one, is_upper(b)));
}

// Of a probability and its complement, which are known apart.
PORTABLE real tail_of_both(real p, real complement) {
  return negated_if(at_least(at_most(p, complement), tiny()), complement < p);
}

// Of below / (below + above).
PORTABLE real tail_of_shares(real below, real above) {
  return negated_if(at_least(at_most(below, above) / (below + above), tiny()), above < below);
}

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
} CentralQuantile;

PORTABLE CentralQuantile central_quantile(real tail) {
  const real size = magnitude(tail);
  CentralQuantile centre;
  centre.depth = -natural_log(size * fnma(literal(4.0), size, literal(4.0)));
  centre.ratio = quantile_ratio(centre.depth);
  return centre;
}

PORTABLE real quantile_from(CentralQuantile centre, real tail) {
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
PORTABLE real normal_quantile(real tail) { return quantile_from(central_quantile(tail), tail); }
