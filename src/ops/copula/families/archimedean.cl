// The Clayton, Gumbel, Joe and Frank copulas, in forms that neither overflow nor cancel. The score of u is
// -log(u), for Joe -log(1 - u), and for Frank its tail.

// The exponential of this, and its inverse, are still normal numbers.
#if F64
PORTABLE real deepest() { return literal(700.0); }
#else
PORTABLE real deepest() { return literal(80.0); }
#endif

// 1 - exp(-x) for x >= 0. It is never 0.
PORTABLE real one_minus_exp(real x) { return at_least(-exp_minus_one(-x), tiny()); }

// log(1 + share exp(gap)), in which the 1 no longer counts once the gap reaches `bound`.
PORTABLE real log_of_scaled(real gap, real share, real bound) {
  const real bounded = at_most(gap, bound);
  return log_one_plus(exponential(bounded) * share) + (gap - bounded);
}

// log(1 + exp(gap) (1 - exp(-b))), for gap < b.
PORTABLE real log_of_gap(real gap, real b) { return log_of_scaled(gap, -exp_minus_one(-b), literal(40.0)); }

PORTABLE Conditional clayton_given(u32 base, real x, real y, bool with_tail) {
  const real theta = constant_at(base + THETA);
  const real gap = theta * (y - x);
  const real joint = log_of_gap(gap, theta * y);
  const real log_h = -fma(joint, constant_at(base + INVERSE_THETA), joint);
  Conditional conditional = no_conditional();
  conditional.log_pdf = (constant_at(base + LOG_SCALE) + y) + ((gap - joint) + log_h);
  if (with_tail) conditional.tail = tail_of_log(log_h);
  return conditional;
}

PORTABLE real clayton_inverse(u32 base, real x, real p) {
  const real growth = log_exp_minus_one(-log_of_tail(p) * constant_at(base + THETA_SHARE));
  return tail_of_log(-softplus(fma(constant_at(base + THETA), x, growth)) *
                     constant_at(base + INVERSE_THETA));
}

// With A = (x^theta + y^theta)^(1 / theta), r is log(A / x), and fall is theta log(A / y).
typedef struct {
  real r;
  real fall;
} PowerSum;

// From log(y / x).
PORTABLE PowerSum power_sum(u32 base, real log_ratio) {
  const real g = constant_at(base + THETA) * log_ratio;
  const real bend = log_one_plus(exponential(-magnitude(g)));
  PowerSum powers;
  powers.r = (at_least(g, literal(0.0)) + bend) * constant_at(base + INVERSE_THETA);
  powers.fall = at_least(-g, literal(0.0)) + bend;
  return powers;
}

// And back from r.
PORTABLE real log_ratio_of_power_sum(u32 base, real r) {
  return log_exp_minus_one(constant_at(base + THETA) * r) * constant_at(base + INVERSE_THETA);
}

PORTABLE Conditional gumbel_given(u32 base, real x, real y, bool with_log_pdf, bool with_tail) {
  const real excess = constant_at(base + THETA_EXCESS);
  const PowerSum powers = power_sum(base, natural_log(y / x));
  const real rise = x * exp_minus_one(powers.r);
  const real log_h = -fma(excess, powers.r, rise);
  Conditional conditional = no_conditional();
  if (with_log_pdf) {
    conditional.log_pdf =
        fnma(constant_at(base + THETA_SHARE), powers.fall, log_h + y) + log_one_plus(excess / (x + rise));
  }
  if (with_tail) conditional.tail = tail_of_log(log_h);
  return conditional;
}

// Newton's method falls on these convex functions from above. A lane stops for good once the square of its
// step is negligible, so its result does not depend on its neighbours.
PORTABLE real gumbel_inverse(u32 base, real x, real p) {
  const real excess = constant_at(base + THETA_EXCESS);
  const real aim = -log_of_tail(p);
  real r = at_most(log_one_plus(aim / x), aim / (x + excess));
  Condition goes_on = aim > literal(0.0);
  for (u32 turn = 0; turn < 12 && any_lane(goes_on); turn++) {
    const real rise = x * exp_minus_one(r);
    const real change = (fma(excess, r, rise) - aim) / ((x + rise) + excess);
    r = select(r, r - change, goes_on);
    goes_on = goes_on && change * change > last_place() * at_most(r, literal(1.0));
  }
  return tail_of_log(-x * exponential(log_ratio_of_power_sum(base, r)));
}

// `joint` is theta log((1 - C) / (1 - u)).
PORTABLE real joe_log_pdf(u32 base, real x, real y, real joint) {
  const real theta = constant_at(base + THETA);
  const real either = exponential(at_most(fnma(theta, x, joint), literal(0.0)));
  const real last = natural_log(constant_at(base + THETA_EXCESS) + either);
  return (fnma(constant_at(base + THETA_SHARE), joint, theta * (x - y) - joint) + y) + last;
}

PORTABLE Conditional joe_given(u32 base, real x, real y, bool with_log_pdf, bool with_tail) {
  const real theta = constant_at(base + THETA);
  const real joint = log_of_gap(theta * (x - y), theta * x);
  Conditional conditional = no_conditional();
  if (with_log_pdf) conditional.log_pdf = joe_log_pdf(base, x, y, joint);
  if (with_tail)
    conditional.tail =
        tail_of_log(fnma(constant_at(base + THETA_SHARE), joint, log_one_minus_exp(-theta * y)));
  return conditional;
}

// The softplus function, and its slope.
typedef struct {
  real height;
  real slope;
} Softplus;

PORTABLE Softplus softplus_at(real x) {
  const real small = exponential(-magnitude(x));
  Softplus point;
  point.height = at_least(x, literal(0.0)) + log_one_plus(small);
  point.slope = select(small, literal(1.0), x > literal(0.0)) / (literal(1.0) + small);
  return point;
}

// The log odds of (1 - v)^theta where the h-function is p.
PORTABLE real joe_log_odds(u32 base, real x, real p) {
  const real inverse_theta = constant_at(base + INVERSE_THETA);
  const real share = constant_at(base + THETA_SHARE);
  const real shift = constant_at(base + THETA) * x;
  const real aim = -log_of_tail(p);
  real w = at_most(log_exp_minus_one(aim), log_exp_minus_one(aim / share) - shift);
  Condition goes_on = aim > literal(0.0);
  for (u32 turn = 0; turn < 12 && any_lane(goes_on); turn++) {
    const Softplus own = softplus_at(w);
    const Softplus shifted = softplus_at(w + shift);
    const real change = (fma(own.height, inverse_theta, share * shifted.height) - aim) /
                        fma(own.slope, inverse_theta, share * shifted.slope);
    w = select(w, w - change, goes_on);
    goes_on = goes_on && change * change > last_place();
  }
  return w;
}

PORTABLE real joe_inverse(u32 base, real x, real p) {
  return -tail_of_log(-softplus(-joe_log_odds(base, x, p)) * constant_at(base + INVERSE_THETA));
}

PORTABLE Conditional frank_given(u32 base, real u, real v, bool with_log_pdf, bool with_tail) {
  const real theta = constant_at(base + THETA);
  const real inverse_theta = constant_at(base + INVERSE_THETA);
  const real zero = literal(0.0);
  const real one = literal(1.0);
  const real d = theta * tail_difference(v, u);
  const real small = exponential(-magnitude(d));
  const real below =
      -exp_minus_one(-theta * probability_of(v)) * inverse_theta * select(one, small, d < zero);
  const real above =
      -exp_minus_one(-theta * probability_of(-v)) * inverse_theta * select(small, one, d < zero);
  const real total = below + above;
  Conditional conditional = no_conditional();
  if (with_log_pdf)
    conditional.log_pdf =
        fnma(literal(2.0), natural_log(total), constant_at(base + LOG_SCALE) - magnitude(d));
  if (with_tail) conditional.tail = tail_of_shares(below, above);
  return conditional;
}

// `odds` is log((1 - p) / p).
PORTABLE real frank_side(u32 base, real u, real odds) {
  const real theta = constant_at(base + THETA);
  const real a = fnma(theta, probability_of(u), odds);
  const real both = at_least(a, -theta) + log_one_plus(exponential(-magnitude(a + theta)));
  return softplus(constant_at(base + THETA_SHARE) - both) * constant_at(base + INVERSE_THETA);
}

PORTABLE real frank_inverse(u32 base, real u, real p) {
  const real odds = log_of_tail(-p) - log_of_tail(p);
  return tail_of_both(frank_side(base, u, odds), frank_side(base, -u, -odds));
}
