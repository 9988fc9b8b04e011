// The BB families, which are made of Clayton's, Gumbel's and Joe's generators. The score of u is -log(u) for
// BB1, -log(1 - u) for BB6 and BB7, and its tail for BB8. In the inverses, Newton's method falls on a convex
// function from above, and a lane stops for good once the square of its step is negligible.

// BB1 takes Gumbel's power sum of Clayton's generator exp(theta x) - 1. `joint` is theta log(u / C).
typedef struct {
  real r;
  real fall;
  real joint;
} Bb1Terms;

PORTABLE real bb1_joint(real share, real r) { return log_of_scaled(r, share * one_minus_exp(r), deepest()); }

PORTABLE Bb1Terms bb1_terms(u32 base, real x, real y) {
  const real theta = constant_at(base + THETA);
  const real share = one_minus_exp(theta * x);
  const PowerSum powers =
      power_sum(base + TO_DELTA, fma(theta, y - x, natural_log(one_minus_exp(theta * y) / share)));
  Bb1Terms terms;
  terms.r = powers.r;
  terms.fall = powers.fall;
  terms.joint = bb1_joint(share, powers.r);
  return terms;
}

PORTABLE real bb1_log_h(u32 base, real r, real joint) {
  return -fma(constant_at(base + DELTA_EXCESS), r, fma(joint, constant_at(base + INVERSE_THETA), joint));
}

PORTABLE Conditional bb1_given(u32 base, real x, real y, bool with_log_pdf, bool with_tail) {
  const real theta = constant_at(base + THETA);
  const Bb1Terms terms = bb1_terms(base, x, y);
  const real log_h = bb1_log_h(base, terms.r, terms.joint);
  Conditional conditional = no_conditional();
  if (with_log_pdf) {
    const real bend = constant_at(base + DELTA_EXCESS) / one_minus_exp(fma(theta, x, terms.joint));
    const real gap = fma(theta, y - x, -terms.joint);
    conditional.log_pdf = fnma(constant_at(base + DELTA_SHARE), terms.fall, (log_h + y) + gap) +
                          log_one_plus(at_most(fma(theta, bend, theta), literal(1.0) / tiny()));
  }
  if (with_tail) conditional.tail = tail_of_log(log_h);
  return conditional;
}

PORTABLE real bb1_inverse(u32 base, real x, real p) {
  const real own = constant_at(base + THETA) * x;
  const real excess = constant_at(base + DELTA_EXCESS);
  const real power = literal(1.0) + constant_at(base + INVERSE_THETA);
  const real share = one_minus_exp(own);
  const real log_share = natural_log(share);
  const real aim = -log_of_tail(p);
  real r = at_most(softplus(log_exp_minus_one(aim / power) - log_share), aim / fma(power, share, excess));
  Condition goes_on = aim > literal(0.0);
  for (u32 turn = 0; turn < 16 && any_lane(goes_on); turn++) {
    const real joint = bb1_joint(share, r);
    const real change = -(bb1_log_h(base, r, joint) + aim) / fma(power, one_minus_exp(own + joint), excess);
    r = select(r, at_least(r - change, literal(0.0)), goes_on);
    goes_on = goes_on && change * change > last_place() * at_most(r, literal(1.0));
  }
  const real log_generator = (own + log_share) + log_ratio_of_power_sum(base + TO_DELTA, r);
  return tail_of_log(-softplus(log_generator) * constant_at(base + INVERSE_THETA));
}

// BB6 and BB7 apply Gumbel's and Clayton's copula K to g = 1 - (1 - u)^theta, and undo g on the result.
// `score` is -log(g). It would underflow where t = -log(1 - g) has an `excess` over deepest().
typedef struct {
  real score;
  real odds;
  real excess;
} JoeMargin;

PORTABLE JoeMargin joe_margin(real t) {
  const real bounded = at_least(at_most(t, deepest()), tiny());
  const Exponential parts = exponential_parts(-bounded);
  JoeMargin margin;
  margin.score = -log_near_one(-less_one(parts), -whole_of(parts));
  margin.odds = -less_one(parts) / whole_of(parts);
  margin.excess = at_least(t - deepest(), literal(0.0));
  return margin;
}

// log((1 - K) / (1 - g)), where `rise` is log(g / K).
PORTABLE real joe_joint(real odds, real excess, real rise) {
  return log_one_plus(odds * one_minus_exp(rise)) + excess;
}

// Scores this small enter K only by their ratio, so both may be scaled up by exp(shift).
PORTABLE real corner_shift(real t) {
#if F64
  return at_least(t - literal(50.0), literal(0.0));
#else
  return at_least(t - literal(20.0), literal(0.0));
#endif
}

// Of K after that shift. `total` is -log(K), and its density is exp(log_product) curvature.
typedef struct {
  real odds;
  real excess;
  real shift;
  real total;
  real rise;
  real log_h;
  real log_product;
  real curvature;
} InnerCopula;

PORTABLE InnerCopula inner_copula(PairOp op, real x, real y) {
  const real theta = constant_at(op.base + THETA);
  InnerCopula inner;
  inner.shift = corner_shift(theta * at_most(x, y));
  const JoeMargin own = joe_margin(fma(theta, x, -inner.shift));
  const JoeMargin other = joe_margin(fma(theta, y, -inner.shift));
  inner.odds = own.odds;
  inner.excess = own.excess;
  if (op.family == BB6_FAMILY) {
    const real excess = constant_at(op.base + DELTA_EXCESS);
    const PowerSum powers =
        power_sum(op.base + TO_DELTA, natural_log(other.score / own.score) + (own.excess - other.excess));
    const real beyond = at_most(powers.r, powers.fall * constant_at(op.base + INVERSE_DELTA));
    inner.total = at_least(own.score, other.score) * exponential(beyond);
    inner.rise = inner.total * one_minus_exp(powers.r);
    inner.log_h = -fma(excess, powers.r, inner.rise);
    inner.log_product = fnma(constant_at(op.base + DELTA_SHARE), powers.fall, inner.log_h + other.score);
    inner.curvature = literal(1.0) + excess / inner.total;
  } else {
    const real delta = constant_at(op.base + DELTA);
    const real gap = delta * (other.score - own.score);
    const real joint = log_of_gap(gap, delta * other.score);
    inner.rise = joint * constant_at(op.base + INVERSE_DELTA);
    inner.total = own.score + inner.rise;
    inner.log_h = -(inner.rise + joint);
    inner.log_product = other.score + ((gap - joint) + inner.log_h);
    inner.curvature = literal(1.0) + delta;
  }
  return inner;
}

PORTABLE Conditional bb6_or_bb7_given(PairOp op, real x, real y, bool with_log_pdf, bool with_tail) {
  const real share = constant_at(op.base + THETA_SHARE);
  const InnerCopula inner = inner_copula(op, x, y);
  Conditional conditional = no_conditional();
  if (with_log_pdf) {
    const Exponential parts = exponential_parts(-inner.total);
    const real rest = -less_one(parts);
    const real log_rest = natural_log(rest) - inner.shift;
    const real outer = fma(constant_at(op.base + THETA_EXCESS), x + y, share * log_rest) - inner.shift;
    conditional.log_pdf = (constant_at(op.base + LOG_SCALE) + (inner.log_product - outer)) +
                          natural_log(inner.curvature + share * whole_of(parts) / rest);
  }
  if (with_tail)
    conditional.tail = tail_of_log(fnma(share, joe_joint(inner.odds, inner.excess, inner.rise), inner.log_h));
  return conditional;
}

// With r = log(log(K) / log(g)), -log(h) is of_rise rise + of_r r + share joint.
PORTABLE real bb6_or_bb7_inverse(PairOp op, real x, real p) {
  const real share = constant_at(op.base + THETA_SHARE);
  const real delta = constant_at(op.base + DELTA);
  real of_rise = literal(1.0) + delta;
  real of_r = literal(0.0);
  if (op.family == BB6_FAMILY) {
    of_rise = literal(1.0);
    of_r = constant_at(op.base + DELTA_EXCESS);
  }
  const real t = constant_at(op.base + THETA) * x;
  const JoeMargin plain = joe_margin(t);
  const real log_score = natural_log(plain.score) - plain.excess;
  const real aim = -log_of_tail(p);
  real r = at_most(softplus(natural_log(aim / of_rise) - log_score),
                   aim / fma(plain.score, fma(share, plain.odds, of_rise), of_r));
  const real shift = corner_shift(-(log_score + r));
  const JoeMargin own = joe_margin(t - shift);
  Condition goes_on = aim > literal(0.0);
  for (u32 turn = 0; turn < 16 && any_lane(goes_on); turn++) {
    const real total = at_least(exponential((log_score + shift) + r), tiny());
    const real rise = total * one_minus_exp(r);
    const Exponential parts = exponential_parts(-total);
    const real height = fma(of_rise, rise, fma(of_r, r, share * joe_joint(own.odds, own.excess, rise)));
    const real change =
        (height - aim) / fma(total, of_rise - share * whole_of(parts) / less_one(parts), of_r);
    r = select(r, at_least(r - change, literal(0.0)), goes_on);
    goes_on = goes_on && change * change > last_place() * at_most(r, literal(1.0));
  }
  real log_other = log_score + log_ratio_of_power_sum(op.base + TO_DELTA, r);
  if (op.family == BB7_FAMILY) {
    const real rise = exponential((log_score + shift) + r) * one_minus_exp(r);
    const real scaled = softplus(fma(delta, own.score, log_exp_minus_one(delta * rise)));
    log_other = natural_log(scaled * constant_at(op.base + INVERSE_DELTA)) - shift;
  }
  const real last_shift = corner_shift(-log_other);
  const real log_rest = log_one_minus_exp(-exponential(log_other + last_shift)) - last_shift;
  return -tail_of_log(log_rest * constant_at(op.base + INVERSE_THETA));
}

// BB8 is Joe's copula of delta u and delta v, in which g(v) is divided by eta = g(1).
typedef struct {
  real x;
  real y;
  real joint;
  // 1 - g(v) / eta
  real rest;
} Bb8Terms;

// -log(1 - delta u)
PORTABLE real bb8_score(u32 base, real u) {
  const real delta = constant_at(base + DELTA);
  return -log_near_one(fma(delta, probability_of(-u), -constant_at(base + DELTA_EXCESS)),
                       -delta * probability_of(u));
}

PORTABLE Bb8Terms bb8_terms(u32 base, real u, real v, bool with_rest) {
  const real theta = constant_at(base + THETA);
  Bb8Terms terms;
  terms.x = bb8_score(base, u);
  terms.y = bb8_score(base, v);
  const real to_end = theta * log_one_plus(constant_at(base + DELTA_ODDS) * probability_of(-v));
  const real share = one_minus_exp(to_end) * constant_at(base + INVERSE_ETA);
  terms.joint = log_of_scaled(theta * (terms.x - terms.y), share * one_minus_exp(theta * terms.x), deepest());
  terms.rest = share;
  if (with_rest) terms.rest = share * exponential(-theta * terms.y);
  return terms;
}

// g(v) / eta
PORTABLE real bb8_share(u32 base, real y) {
  return one_minus_exp(constant_at(base + THETA) * y) * constant_at(base + INVERSE_ETA);
}

PORTABLE Conditional bb8_given(u32 base, real u, real v, bool with_log_pdf, bool with_tail) {
  const Bb8Terms terms = bb8_terms(base, u, v, with_tail);
  Conditional conditional = no_conditional();
  if (with_log_pdf)
    conditional.log_pdf = constant_at(base + LOG_SCALE) + joe_log_pdf(base, terms.x, terms.y, terms.joint);
  if (with_tail) {
    const real log_share = log_near_one(bb8_share(base, terms.y), -terms.rest);
    conditional.tail = tail_of_log(fnma(constant_at(base + THETA_SHARE), terms.joint, log_share));
  }
  return conditional;
}

PORTABLE real bb8_inverse(u32 base, real u, real p) {
  const real inverse_theta = constant_at(base + INVERSE_THETA);
  const real eta = constant_at(base + ETA);
  const real w = joe_log_odds(base, bb8_score(base, u), p);
  const Softplus below = softplus_at(-w);
  const real rest = exponential(-below.height);
  const real y = -log_near_one(fma(eta, rest, constant_at(base + ETA_COMPLEMENT)), -eta * below.slope);
  const real to_end = softplus(constant_at(base + ETA_LOG_ODDS) - below.height);
  return tail_of_both(one_minus_exp(y * inverse_theta) * constant_at(base + INVERSE_DELTA),
                      exp_minus_one(to_end * inverse_theta) / constant_at(base + DELTA_ODDS));
}
