// The Clayton, Gumbel, Joe and Frank copulas, in forms that neither overflow nor cancel. The score of u is
// -log(u), for Joe -log(1 - u), and for Frank its tail.

// log(1 + exp(gap) (1 - exp(-b))), for gap < b. Past the bound, the last factor is 1.
PORTABLE real log_of_gap(real gap, real b) {
  const real bounded = at_most(gap, literal(40.0));
  return log_one_plus(-exponential(bounded) * exp_minus_one(-b)) + (gap - bounded);
}

PORTABLE Conditional clayton_given(u32 law, real x, real y, bool with_tail) {
  const real theta = constant_at(law + THETA);
  const real gap = theta * (y - x);
  const real joint = log_of_gap(gap, theta * y);
  const real log_h = -fma(joint, constant_at(law + INVERSE_THETA), joint);
  Conditional conditional = no_conditional();
  conditional.log_pdf = (constant_at(law + LOG_SCALE) + y) + ((gap - joint) + log_h);
  if (with_tail) conditional.tail = tail_of_log(log_h);
  return conditional;
}

PORTABLE real clayton_inverse(u32 law, real x, real p) {
  const real growth = log_exp_minus_one(-log_of_tail(p) * constant_at(law + THETA_SHARE));
  return tail_of_log(-softplus(fma(constant_at(law + THETA), x, growth)) * constant_at(law + INVERSE_THETA));
}

PORTABLE Conditional gumbel_given(u32 law, real x, real y, bool with_log_pdf, bool with_tail) {
  const real excess = constant_at(law + THETA_EXCESS);
  const real g = constant_at(law + THETA) * natural_log(y / x);
  const real bend = log_one_plus(exponential(-magnitude(g)));
  const real r = (at_least(g, literal(0.0)) + bend) * constant_at(law + INVERSE_THETA);
  const real rise = x * exp_minus_one(r);
  const real log_h = -fma(excess, r, rise);
  Conditional conditional = no_conditional();
  if (with_log_pdf) {
    const real fall = at_least(-g, literal(0.0)) + bend;
    conditional.log_pdf =
        fnma(constant_at(law + THETA_SHARE), fall, log_h + y) + log_one_plus(excess / (x + rise));
  }
  if (with_tail) conditional.tail = tail_of_log(log_h);
  return conditional;
}

// Newton's method falls on these convex functions from above. A lane stops for good once the square of its
// step is negligible, so its result does not depend on its neighbours.
PORTABLE real gumbel_inverse(u32 law, real x, real p) {
  const real excess = constant_at(law + THETA_EXCESS);
  const real aim = -log_of_tail(p);
  real r = at_most(log_one_plus(aim / x), aim / (x + excess));
  Condition goes_on = aim > literal(0.0);
  for (u32 turn = 0; turn < 12 && any_lane(goes_on); turn++) {
    const real rise = x * exp_minus_one(r);
    const real change = (fma(excess, r, rise) - aim) / ((x + rise) + excess);
    r = select(r, r - change, goes_on);
    goes_on = goes_on && change * change > last_place() * at_most(r, literal(1.0));
  }
  const real growth = log_exp_minus_one(constant_at(law + THETA) * r);
  return tail_of_log(-x * exponential(growth * constant_at(law + INVERSE_THETA)));
}

PORTABLE Conditional joe_given(u32 law, real x, real y, bool with_log_pdf, bool with_tail) {
  const real theta = constant_at(law + THETA);
  const real share = constant_at(law + THETA_SHARE);
  const real gap = theta * (x - y);
  const real joint = log_of_gap(gap, theta * x);
  Conditional conditional = no_conditional();
  if (with_log_pdf) {
    const real either = exponential(at_most(fnma(theta, x, joint), literal(0.0)));
    const real last = natural_log(constant_at(law + THETA_EXCESS) + either);
    conditional.log_pdf = (fnma(share, joint, gap - joint) + y) + last;
  }
  if (with_tail) conditional.tail = tail_of_log(fnma(share, joint, log_one_minus_exp(-theta * y)));
  return conditional;
}

// The softplus function, and its slope.
typedef struct {
  real height;
  real slope;
} Ramp;

PORTABLE Ramp ramp_at(real x) {
  const real small = exponential(-magnitude(x));
  Ramp ramp;
  ramp.height = at_least(x, literal(0.0)) + log_one_plus(small);
  ramp.slope = select(small, literal(1.0), x > literal(0.0)) / (literal(1.0) + small);
  return ramp;
}

PORTABLE real joe_inverse(u32 law, real x, real p) {
  const real inverse_theta = constant_at(law + INVERSE_THETA);
  const real share = constant_at(law + THETA_SHARE);
  const real shift = constant_at(law + THETA) * x;
  const real aim = -log_of_tail(p);
  real w = at_most(log_exp_minus_one(aim), log_exp_minus_one(aim / share) - shift);
  Condition goes_on = aim > literal(0.0);
  for (u32 turn = 0; turn < 12 && any_lane(goes_on); turn++) {
    const Ramp own = ramp_at(w);
    const Ramp shifted = ramp_at(w + shift);
    const real change = (fma(own.height, inverse_theta, share * shifted.height) - aim) /
                        fma(own.slope, inverse_theta, share * shifted.slope);
    w = select(w, w - change, goes_on);
    goes_on = goes_on && change * change > last_place();
  }
  return -tail_of_log(-softplus(-w) * inverse_theta);
}

// Of a probability and its complement, which are known apart.
PORTABLE real tail_of_both(real p, real complement) {
  return negated_if(at_least(at_most(p, complement), tiny()), complement < p);
}

PORTABLE Conditional frank_given(u32 law, real u, real v, bool with_log_pdf, bool with_tail) {
  const real theta = constant_at(law + THETA);
  const real inverse_theta = constant_at(law + INVERSE_THETA);
  const real zero = literal(0.0);
  const real one = literal(1.0);
  const real d = theta * ((v - u) + (select(zero, one, is_upper(v)) - select(zero, one, is_upper(u))));
  const real small = exponential(-magnitude(d));
  const real below =
      -exp_minus_one(-theta * probability_of(v)) * inverse_theta * select(one, small, d < zero);
  const real above =
      -exp_minus_one(-theta * probability_of(-v)) * inverse_theta * select(small, one, d < zero);
  const real total = below + above;
  Conditional conditional = no_conditional();
  if (with_log_pdf)
    conditional.log_pdf = fnma(literal(2.0), natural_log(total), constant_at(law + LOG_SCALE) - magnitude(d));
  if (with_tail) {
    const real size = at_least(at_most(below, above) / total, tiny());
    conditional.tail = negated_if(size, above < below);
  }
  return conditional;
}

// `odds` is log((1 - p) / p).
PORTABLE real frank_side(u32 law, real u, real odds) {
  const real theta = constant_at(law + THETA);
  const real a = fnma(theta, probability_of(u), odds);
  const real both = at_least(a, -theta) + log_one_plus(exponential(-magnitude(a + theta)));
  return softplus(constant_at(law + THETA_SHARE) - both) * constant_at(law + INVERSE_THETA);
}

PORTABLE real frank_inverse(u32 law, real u, real p) {
  const real odds = log_of_tail(-p) - log_of_tail(p);
  return tail_of_both(frank_side(law, u, odds), frank_side(law, -u, -odds));
}
