// The Gaussian and Student copulas. Their scores are quantiles.

typedef struct {
  real anchor;
  real gap;
  real inverse_spread;
  real log_scale;
} Correlation;

PORTABLE Correlation correlation_at(u32 base) {
  Correlation correlation;
  correlation.anchor = constant_at(base + RHO_ANCHOR);
  correlation.gap = constant_at(base + RHO_GAP);
  correlation.inverse_spread = constant_at(base + INVERSE_SPREAD);
  correlation.log_scale = constant_at(base + LOG_SCALE);
  return correlation;
}

// (y - rho x) / sqrt(1 - rho^2), without the cancellation near |rho| = 1.
PORTABLE real residual(Correlation correlation, real x, real y) {
  return fma(correlation.gap, x, fnma(correlation.anchor, x, y)) * correlation.inverse_spread;
}

PORTABLE real from_residual(u32 base, real x, real w) {
  return fma(constant_at(base + RHO_ANCHOR), x,
             fnma(constant_at(base + RHO_GAP), x, constant_at(base + SPREAD) * w));
}

PORTABLE Conditional gaussian_given(Correlation correlation, real x, real y, bool with_tail) {
  const real w = residual(correlation, x, y);
  Conditional conditional = no_conditional();
  conditional.log_pdf = fma(literal(0.5) * (y - w), y + w, correlation.log_scale);
  if (with_tail) conditional.tail = normal_tail(w);
  return conditional;
}

PORTABLE real gaussian_inverse(u32 base, real x, real p) {
  return normal_tail(from_residual(base, x, normal_quantile(p)));
}

// The whole batch kernel, which has the bits of the general one.
PORTABLE PairValues gaussian_values(Correlation correlation, real u1, real u2) {
  const real u = clipped_tail_of(u1);
  const real v = clipped_tail_of(u2);
  const CentralQuantile of_u = central_quantile(u);
  const CentralQuantile of_v = central_quantile(v);
  const real x = quantile_from(of_u, u);
  const real y = quantile_from(of_v, v);
  const Conditional first = gaussian_given(correlation, x, y, true);
  const Conditional second = gaussian_given(correlation, y, x, true);
  return in_probabilities(make_values(first.log_pdf, clipped(first.tail), clipped(second.tail)), u1, u2);
}

// t / sqrt(nu)
PORTABLE real student_quantile(u32 table, real inverse_nu, real tail) {
  const real z = normal_quantile(tail);
  const real s = fma(z, student_excess(table + TO_STUDENT, z * z), z);
  return negated_if(sqrt(exp_minus_one((s * s) * inverse_nu)), z < literal(0.0));
}

// From S^2 and the sign of t.
PORTABLE real student_tail(u32 table, real square, Condition is_negative) {
  const real bounded = at_most(square, literal(STUDENT_FAR));
  const real s = sqrt(bounded);
  return normal_tail(negated_if(fma(s, student_excess(table + TO_NORMAL, bounded), s), is_negative));
}

// log(1 + x^2 / divisor), which stops growing where the square overflows.
PORTABLE real log_of_square(real x, real divisor) {
  return log_one_plus(at_most((x * x) / divisor, literal(1.0) / tiny()));
}

// The scores are quantiles over sqrt(nu).
PORTABLE real student_score(u32 base, real tail) {
  return student_quantile(base + STUDENT_TABLES, constant_at(base + INVERSE_NU), tail);
}

PORTABLE Conditional student_given(u32 base, real x, real y, bool with_log_pdf, bool with_tail) {
  const Correlation correlation = correlation_at(base);
  const real nu = constant_at(base + NU);
  const real w = residual(correlation, x, y);
  const real distance = log_of_square(w, fma(x, x, literal(1.0)));
  Conditional conditional = no_conditional();
  if (with_log_pdf) {
    const real margins = fma(nu + literal(1.0), log_one_plus(y * y), -log_one_plus(x * x));
    conditional.log_pdf =
        fma(literal(0.5), fnma(nu + literal(2.0), distance, margins), correlation.log_scale);
  }
  if (with_tail) {
    const u32 table = base + STUDENT_TABLES + STUDENT_TABLE_SIZE;
    conditional.tail = student_tail(table, (nu + literal(1.0)) * distance, w < literal(0.0));
  }
  return conditional;
}

PORTABLE real student_inverse(u32 base, real x, real p) {
  const u32 table = base + STUDENT_TABLES;
  const real w = student_quantile(table + STUDENT_TABLE_SIZE, constant_at(base + INVERSE_NEXT_NU), p);
  const real y = from_residual(base, x, sqrt(fma(x, x, literal(1.0))) * w);
  return student_tail(table, constant_at(base + NU) * log_of_square(y, literal(1.0)), y < literal(0.0));
}
