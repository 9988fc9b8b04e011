// Any task for any family. Unrotated families are symmetric, so one conditional serves both h-functions.

BULKY real score_of(Rule rule, real tail) {
  if (rule.family == GAUSSIAN_FAMILY) return normal_quantile(tail);
  if (rule.family == STUDENT_FAMILY) return student_score(rule.law, tail);
  if (rule.family == INDEP_FAMILY || rule.family == FRANK_FAMILY) return tail;
  real reflected = tail;
  if (rule.family == JOE_FAMILY) reflected = -tail;
  return -log_of_tail(reflected);
}

BULKY Conditional conditional_of(Rule rule, real x, real y, bool with_log_pdf, bool with_tail) {
  if (rule.family == GAUSSIAN_FAMILY) return gaussian_given(ellipse_at(rule.law), x, y, with_tail);
  if (rule.family == STUDENT_FAMILY) return student_given(rule.law, x, y, with_log_pdf, with_tail);
  if (rule.family == CLAYTON_FAMILY) return clayton_given(rule.law, x, y, with_tail);
  if (rule.family == GUMBEL_FAMILY) return gumbel_given(rule.law, x, y, with_log_pdf, with_tail);
  if (rule.family == FRANK_FAMILY) return frank_given(rule.law, x, y, with_log_pdf, with_tail);
  if (rule.family == JOE_FAMILY) return joe_given(rule.law, x, y, with_log_pdf, with_tail);
  Conditional conditional = no_conditional();
  conditional.tail = y;
  return conditional;
}

BULKY real inverse_of(Rule rule, real x, real p) {
  if (rule.family == GAUSSIAN_FAMILY) return gaussian_inverse(rule.law, x, p);
  if (rule.family == STUDENT_FAMILY) return student_inverse(rule.law, x, p);
  if (rule.family == CLAYTON_FAMILY) return clayton_inverse(rule.law, x, p);
  if (rule.family == GUMBEL_FAMILY) return gumbel_inverse(rule.law, x, p);
  if (rule.family == FRANK_FAMILY) return frank_inverse(rule.law, x, p);
  if (rule.family == JOE_FAMILY) return joe_inverse(rule.law, x, p);
  return p;
}

// From clipped tails to clipped tails. What the task does not ask for is some number.
PORTABLE Outcome evaluate(Rule rule, real first, real second) {
  const real sign_of_x = constant_at(rule.law + FIRST_SIGN);
  real sign_of_y = constant_at(rule.law + SECOND_SIGN);
  real x = first * sign_of_x;
  real y = second * sign_of_y;
  if (asks(rule.task, INVERTED) && asks(rule.task, GIVE_HFUNC2)) {
    x = y;
    y = first * sign_of_x;
    sign_of_y = sign_of_x;
  }
  if (!asks(rule.task, TAKE_SCORES)) x = score_of(rule, x);
  if (asks(rule.task, INVERTED)) {
    const real tail = clipped(inverse_of(rule, x, y) * sign_of_y);
    return make_outcome(literal(0.0), tail, tail);
  }
  if (!asks(rule.task, TAKE_SCORES)) y = score_of(rule, y);
  Outcome outcome = make_outcome(literal(0.0), x, y);
  if (asks(rule.task, GIVE_LOG_PDF | GIVE_HFUNC1)) {
    const Conditional conditional =
        conditional_of(rule, x, y, asks(rule.task, GIVE_LOG_PDF), asks(rule.task, GIVE_HFUNC1));
    outcome.log_pdf = conditional.log_pdf;
    outcome.hfunc1 = clipped(conditional.tail * sign_of_y);
  }
  if (asks(rule.task, GIVE_HFUNC2))
    outcome.hfunc2 = clipped(conditional_of(rule, y, x, false, true).tail * sign_of_x);
  return outcome;
}

// The same from and to the caller's numbers.
PORTABLE Outcome pair_outcome(Rule rule, real u1, real u2) {
  real first = u1;
  real second = u2;
  if (!asks(rule.task, TAKE_SCORES)) {
    first = clipped_tail_of(u1);
    second = clipped_tail_of(u2);
  }
  const Outcome outcome = evaluate(rule, first, second);
  if (asks(rule.task, GIVE_SCORES | TAKE_SCORES)) return outcome;
  return in_probabilities(outcome, u1, u2);
}
