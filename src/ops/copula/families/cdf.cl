// The distribution functions, and the chances of the other three quadrants about a point.

// P(U <= u, V <= v) and P(U <= u, V > v), each to its own precision.
typedef struct {
  real below;
  real above;
} JointChances;

PORTABLE JointChances make_chances(real below, real above) {
  JointChances chances;
  chances.below = below;
  chances.above = above;
  return chances;
}

// From log(u / C).
PORTABLE JointChances chances_of_log_ratio(real u, real log_ratio) {
  const Exponential parts = exponential_parts(-log_ratio);
  return make_chances(probability_of(u) * whole_of(parts), -probability_of(u) * less_one(parts));
}

// log(1 - inner), which is also `difference`.
PORTABLE real log_of_rest(real inner, real difference) {
  return select(difference, log_one_plus(-at_most(inner, literal(0.5))), inner < literal(0.5));
}

// For Joe's family and those that are built on it. `inner` is 1 - (1 - C)^theta.
PORTABLE JointChances joe_chances(u32 base, real x, real joint, real inner, real scale) {
  const real inverse_theta = constant_at(base + INVERSE_THETA);
  const real log_rest = log_of_rest(inner, fnma(constant_at(base + THETA), x, joint));
  const Exponential parts = exponential_parts(at_most(log_rest, literal(0.0)) * inverse_theta);
  return make_chances(-scale * less_one(parts),
                      scale * whole_of(parts) * one_minus_exp(joint * inverse_theta));
}

PORTABLE JointChances frank_chances(u32 base, real u, real v) {
  const real theta = constant_at(base + THETA);
  const real own = theta * probability_of(u);
  const real share = one_minus_exp(own) / one_minus_exp(theta);
  const real joint = log_of_scaled(theta * tail_difference(u, v),
                                   share * one_minus_exp(theta * probability_of(-v)), deepest());
  const real log_rest = log_of_rest(share * one_minus_exp(theta * probability_of(v)), joint - own);
  return make_chances(-log_rest / theta, joint / theta);
}

// Of an unrotated family, from the scores x and y of u and v. Where `is_swapped`, u is its second argument.
PORTABLE JointChances chances_of(PairOp op, real u, real x, real y, Condition is_swapped) {
  const u32 base = op.base;
  if (op.family == FRANK_FAMILY) return frank_chances(base, x, y);
  if (op.family == TLL_FAMILY) {
    const real below = tll_cdf(base, select(x, y, is_swapped), select(y, x, is_swapped));
    return make_chances(below, probability_of(u) - below);
  }
  const real theta = constant_at(base + THETA);
  if (op.family == JOE_FAMILY) {
    const real inner = one_minus_exp(theta * x) * one_minus_exp(theta * y);
    return joe_chances(base, x, log_of_gap(theta * (x - y), theta * x), inner, literal(1.0));
  }
  if (op.family == BB6_FAMILY || op.family == BB7_FAMILY) {
    const InnerCopula inner = inner_copula(op, x, y);
    return joe_chances(base, x, joe_joint(inner.odds, inner.excess, inner.rise), exponential(-inner.total),
                       literal(1.0));
  }
  if (op.family == BB8_FAMILY) {
    const Bb8Terms terms = bb8_terms(base, x, y, false);
    const real inner = one_minus_exp(theta * terms.x) * bb8_share(base, terms.y);
    return joe_chances(base, terms.x, terms.joint, inner, constant_at(base + INVERSE_DELTA));
  }
  if (op.family == CLAYTON_FAMILY)
    return chances_of_log_ratio(u, log_of_gap(theta * (y - x), theta * y) / theta);
  if (op.family == BB1_FAMILY) return chances_of_log_ratio(u, bb1_terms(base, x, y).joint / theta);
  // Gumbel's is Tawn's with both psi 1.
  real own = x;
  real other = y;
  real rest = literal(0.0);
  if (op.family == TAWN_FAMILY) {
    own = tawn_score(select(constant_at(base + PSI), constant_at(base + PSI + 1), is_swapped), x);
    other = tawn_score(select(constant_at(base + PSI + 1), constant_at(base + PSI), is_swapped), y);
    rest = select(constant_at(base + PSI_COMPLEMENT + 1), constant_at(base + PSI_COMPLEMENT), is_swapped);
  }
  return chances_of_log_ratio(u,
                              fma(rest, y, own * exp_minus_one(power_sum(base, natural_log(other / own)).r)));
}

// Plackett's integral over the correlation, from -1 to `direction` rho, in the variable
// t = sqrt((1 + rho) / (1 - rho)). All terms are positive. The trapezoid rule's nodes crowd at the upper end
// double exponentially, and then fall towards 0 by a fixed ratio until a lane's terms no longer count.
PORTABLE real elliptical_integral(PairOp op, real x, real y, real direction) {
  const Correlation correlation = correlation_at(op.base);
  const real upper_end = fnma(direction, correlation.gap, fma(direction, correlation.anchor, literal(1.0))) *
                         correlation.inverse_spread;
  const real mean = literal(0.5) * (x + y);
  const real spread = literal(0.5) * (x - y);
  const real squares = fma(mean, mean, spread * spread);
  real total = literal(0.0);
  real node = literal(-3.5);
  // exp(-node)
  real bend = literal(33.11545195869231);
  Condition goes_on = upper_end > literal(0.0);
  for (u32 turn = 0; turn < 512 && any_lane(goes_on); turn++) {
    const real odds = exponential(node - bend);
    const real share = literal(1.0) / (literal(1.0) + odds);
    const real t = upper_end * share;
    const real falling = (mean / t) * (mean / t);
    const real rising = (spread * t) * (spread * t);
    real depth = at_most(squares + (falling + rising), literal(1.0) / tiny());
    if (op.family == STUDENT_FAMILY) depth = constant_at(op.base + NU) * log_one_plus(depth);
    const real weight = (t * (odds * share)) * (literal(1.0) + bend) / fma(t, t, literal(1.0));
    const real term = weight * exponential(literal(-0.5) * depth);
    total = select(total, total + term, goes_on);
    goes_on =
        goes_on && (term > last_place() * total || rising > at_least(falling, literal(0.001) * squares));
    node = node + literal(0.125);
    bend = bend * literal(0.8824969025845955);
  }
  // The step over pi.
  return total * literal(0.039788735772973836);
}

// P(U' <= u, V' <= v), where U' is the first variable if its direction is 1, and one minus it if that is -1.
NOINLINE real quadrant_chance(PairOp op, real u, real v, real u_direction, real v_direction) {
  const real zero = literal(0.0);
  if (op.family == INDEP_FAMILY) return probability_of(u) * probability_of(v);
  const real u_sign = u_direction * constant_at(op.base + FIRST_SIGN);
  const real v_sign = v_direction * constant_at(op.base + SECOND_SIGN);
  const real most = at_most(probability_of(u), probability_of(v));
  const bool is_elliptical = op.family == GAUSSIAN_FAMILY || op.family == STUDENT_FAMILY;
  // If both are reflected, the chance is a difference, which is taken from the lesser probability.
  const Condition is_swapped = u_sign < zero && (v_sign > zero || probability_of(u) < probability_of(v));
  real own = u;
  real other = v;
  if (!is_elliptical) {
    own = select(u * u_sign, v * v_sign, is_swapped);
    other = select(v * v_sign, u * u_sign, is_swapped);
  }
  const real x = score_of(op, own);
  const real y = score_of(op, other);
  if (is_elliptical)
    return at_most(at_least(tail_difference(u, -v), zero) + elliptical_integral(op, x, y, u_sign * v_sign),
                   most);
  const JointChances chances = chances_of(op, own, x, y, is_swapped);
  real chance = select(chances.below, chances.above, u_sign * v_sign < zero);
  chance = select(chance, most - chances.above, u_sign < zero && v_sign < zero);
  return at_most(at_least(chance, zero), most);
}

// From the caller's numbers.
PORTABLE real pair_cdf(PairOp op, real u1, real u2) {
  const real chance =
      quadrant_chance(op, clipped_tail_of(u1), clipped_tail_of(u2), literal(1.0), literal(1.0));
  return select(chance, not_a_number, is_no_probability(u1) || is_no_probability(u2));
}
