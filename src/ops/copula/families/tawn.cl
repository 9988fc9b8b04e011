// Tawn's copula is u^(1 - psi1) v^(1 - psi2) times Gumbel's copula of u^psi1 and v^psi2. The score of u is
// -log(u). `side` is 0 if the first argument is given, and 1 if the second is.

// A partial derivative of the exponent: 1 - psi + psi power, which is `value` exp(-excess). Only a psi of 1
// lets it underflow.
typedef struct {
  real power;
  real value;
  real less_one;
  real excess;
} TawnSlope;

// The power is exp(-depth).
PORTABLE TawnSlope tawn_slope(u32 base, u32 side, real depth) {
  const real psi = constant_at(base + PSI + side);
  const real rest = constant_at(base + PSI_COMPLEMENT + side);
  const real bounded = at_most(depth, deepest());
  const Exponential parts = exponential_parts(-bounded);
  TawnSlope slope;
  slope.power = psi * whole_of(parts);
  slope.value = rest + slope.power;
  slope.less_one = psi * less_one(parts);
  slope.excess = select(depth - bounded, literal(0.0), rest > literal(0.0));
  return slope;
}

PORTABLE real log_of_slope(TawnSlope slope) {
  return log_near_one(slope.value, slope.less_one) - slope.excess;
}

PORTABLE real tawn_score(real psi, real x) { return at_least(psi * x, tiny()); }

PORTABLE Conditional tawn_given(u32 base, u32 side, real x, real y, bool with_log_pdf, bool with_tail) {
  const real excess = constant_at(base + THETA_EXCESS);
  const real own = tawn_score(constant_at(base + PSI + side), x);
  const real other = tawn_score(constant_at(base + PSI + 1 - side), y);
  const PowerSum powers = power_sum(base, natural_log(other / own));
  const real rise = own * exp_minus_one(powers.r);
  const TawnSlope first = tawn_slope(base, side, excess * powers.r);
  Conditional conditional = no_conditional();
  if (with_log_pdf) {
    const TawnSlope second = tawn_slope(base, 1 - side, constant_at(base + THETA_SHARE) * powers.fall);
    const real mixed = (first.power * second.power) * (excess / (own + rise));
    conditional.log_pdf = ((other - rise) - (first.excess + second.excess)) +
                          natural_log(fma(first.value, second.value, mixed));
  }
  if (with_tail) {
    const real log_ratio = fma(constant_at(base + PSI_COMPLEMENT + 1 - side), y, rise);
    conditional.tail = tail_of_log(log_of_slope(first) - log_ratio);
  }
  return conditional;
}

// Solves for s = log(psi2 y / (psi1 x)). The h-function may have a step, so Newton's method, which works on
// log(-log(h)), gives way to bisection when it leaves the bracket or its steps stop shrinking.
PORTABLE real tawn_inverse(u32 base, u32 side, real x, real p) {
  const real excess = constant_at(base + THETA_EXCESS);
  const real other_psi = constant_at(base + PSI + 1 - side);
  const real odds = constant_at(base + PSI_COMPLEMENT + 1 - side) / other_psi;
  const real own = tawn_score(constant_at(base + PSI + side), x);
  const real log_own = natural_log(own);
  const real aim = -log_of_tail(p);
  const real most = at_most(other_psi * (aim + own), aim / at_least(odds, tiny()));
  real high = (natural_log(at_least(most, tiny())) - log_own) + literal(0.01);
  real low = natural_log(aim) - natural_log((own / other_psi) + excess) - literal(0.01);
  real s = high;
  real last_change = high - low;
  real change_before = literal(2.0) * last_change;
  Condition goes_on = aim > literal(0.0);
  for (u32 turn = 0; turn < 80 && any_lane(goes_on); turn++) {
    const PowerSum powers = power_sum(base, s);
    const real rise = own * exp_minus_one(powers.r);
    const real linear_part = odds * exponential(s + log_own);
    const TawnSlope first = tawn_slope(base, side, excess * powers.r);
    const real height = at_least((linear_part + rise) - log_of_slope(first), tiny());
    const real steepness =
        fma(exponential(-powers.fall), (own + rise) + excess * first.power / first.value, linear_part);
    const real miss = natural_log(at_least(height / aim, tiny()));
    high = select(high, s, miss > literal(0.0));
    low = select(low, s, miss < literal(0.0));
    const real newton = miss * height / at_least(steepness, tiny());
    const Condition is_close = (newton * newton) * constant_at(base + THETA) < last_place();
    const Condition is_trusted =
        s - newton > low && s - newton < high && magnitude(newton) < literal(0.5) * change_before;
    const real change = select(fnma(literal(0.5), low + high, s), newton, is_close || is_trusted);
    s = select(s, s - change, goes_on);
    change_before = last_change;
    last_change = magnitude(change);
    const real resolution = literal(4.0) * last_place() * (literal(1.0) + magnitude(s));
    goes_on = goes_on && select(last_change, literal(0.0), is_close) > resolution;
  }
  return tail_of_log(-exponential(s + log_own) / other_psi);
}
