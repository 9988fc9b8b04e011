// Any task for any family. One conditional serves both h-functions: `side` is 0 if the first argument is
// given, and 1 if the second is, which matters only to Tawn's family and TLL.

NOINLINE real score_of(PairOp op, real tail) {
  const u32 family = op.family;
  if (family == GAUSSIAN_FAMILY) return normal_quantile(tail);
  if (family == STUDENT_FAMILY) return student_score(op.base, tail);
  if (family == INDEP_FAMILY || family == FRANK_FAMILY || family == BB8_FAMILY || family == TLL_FAMILY)
    return tail;
  real reflected = tail;
  if (family == JOE_FAMILY || family == BB6_FAMILY || family == BB7_FAMILY) reflected = -tail;
  return -log_of_tail(reflected);
}

NOINLINE Conditional basic_conditional(PairOp op, real x, real y, bool with_log_pdf, bool with_tail) {
  if (op.family == GAUSSIAN_FAMILY) return gaussian_given(correlation_at(op.base), x, y, with_tail);
  if (op.family == STUDENT_FAMILY) return student_given(op.base, x, y, with_log_pdf, with_tail);
  if (op.family == CLAYTON_FAMILY) return clayton_given(op.base, x, y, with_tail);
  if (op.family == GUMBEL_FAMILY) return gumbel_given(op.base, x, y, with_log_pdf, with_tail);
  if (op.family == FRANK_FAMILY) return frank_given(op.base, x, y, with_log_pdf, with_tail);
  if (op.family == JOE_FAMILY) return joe_given(op.base, x, y, with_log_pdf, with_tail);
  Conditional conditional = no_conditional();
  conditional.tail = y;
  return conditional;
}

NOINLINE real basic_inverse(PairOp op, real x, real p) {
  if (op.family == GAUSSIAN_FAMILY) return gaussian_inverse(op.base, x, p);
  if (op.family == STUDENT_FAMILY) return student_inverse(op.base, x, p);
  if (op.family == CLAYTON_FAMILY) return clayton_inverse(op.base, x, p);
  if (op.family == GUMBEL_FAMILY) return gumbel_inverse(op.base, x, p);
  if (op.family == FRANK_FAMILY) return frank_inverse(op.base, x, p);
  if (op.family == JOE_FAMILY) return joe_inverse(op.base, x, p);
  return p;
}

#ifndef BASIC_FAMILIES
NOINLINE Conditional extended_conditional(PairOp op, u32 side, real x, real y, bool with_log_pdf,
                                          bool with_tail) {
  if (op.family == BB1_FAMILY) return bb1_given(op.base, x, y, with_log_pdf, with_tail);
  if (op.family == BB8_FAMILY) return bb8_given(op.base, x, y, with_log_pdf, with_tail);
  if (op.family == TAWN_FAMILY) return tawn_given(op.base, side, x, y, with_log_pdf, with_tail);
  if (op.family == TLL_FAMILY) return tll_given(op.base, side, x, y, with_log_pdf, with_tail);
  return bb6_or_bb7_given(op, x, y, with_log_pdf, with_tail);
}

NOINLINE real extended_inverse(PairOp op, u32 side, real x, real p) {
  if (op.family == BB1_FAMILY) return bb1_inverse(op.base, x, p);
  if (op.family == BB8_FAMILY) return bb8_inverse(op.base, x, p);
  if (op.family == TAWN_FAMILY) return tawn_inverse(op.base, side, x, p);
  if (op.family == TLL_FAMILY) return tll_inverse(op.base, side, x, p);
  return bb6_or_bb7_inverse(op, x, p);
}
#endif

PORTABLE Conditional conditional_of(PairOp op, u32 side, real x, real y, bool with_log_pdf, bool with_tail) {
#ifndef BASIC_FAMILIES
  if (op.family > JOE_FAMILY) return extended_conditional(op, side, x, y, with_log_pdf, with_tail);
#endif
  return basic_conditional(op, x, y, with_log_pdf, with_tail);
}

PORTABLE real inverse_of(PairOp op, u32 side, real x, real p) {
#ifndef BASIC_FAMILIES
  if (op.family > JOE_FAMILY) return extended_inverse(op, side, x, p);
#endif
  return basic_inverse(op, x, p);
}

PORTABLE real clipped_for(u32 task, real tail) {
  if (asks(task, UNCLIPPED)) return tail;
  return clipped(tail);
}

// From clipped tails to clipped tails. What the task does not ask for is some number.
PORTABLE PairValues evaluate(PairOp op, real first, real second) {
  const real sign_of_x = constant_at(op.base + FIRST_SIGN);
  real sign_of_y = constant_at(op.base + SECOND_SIGN);
  real x = first;
  real y = second;
  u32 side = 0;
  if (!asks(op.task, TAKE_SCORES)) {
    x = first * sign_of_x;
    y = second * sign_of_y;
    if (asks(op.task, INVERTED) && asks(op.task, GIVE_HFUNC2)) {
      x = y;
      y = first * sign_of_x;
      sign_of_y = sign_of_x;
      side = 1;
    }
    x = score_of(op, x);
  }
  if (asks(op.task, INVERTED)) {
    const real tail = clipped(inverse_of(op, side, x, y) * sign_of_y);
    return make_values(literal(0.0), tail, tail);
  }
  if (!asks(op.task, TAKE_SCORES)) y = score_of(op, y);
  PairValues values = make_values(literal(0.0), x, y);
  if (asks(op.task, GIVE_LOG_PDF | GIVE_HFUNC1)) {
    const Conditional conditional =
        conditional_of(op, 0, x, y, asks(op.task, GIVE_LOG_PDF), asks(op.task, GIVE_HFUNC1));
    values.log_pdf = conditional.log_pdf;
    values.hfunc1 = clipped_for(op.task, conditional.tail * sign_of_y);
  }
  if (asks(op.task, GIVE_HFUNC2))
    values.hfunc2 = clipped_for(op.task, conditional_of(op, 1, y, x, false, true).tail * sign_of_x);
  return values;
}

// The same from and to the caller's numbers.
PORTABLE PairValues pair_values(PairOp op, real u1, real u2) {
  real first = u1;
  real second = u2;
  if (!asks(op.task, TAKE_SCORES)) {
    first = clipped_tail_of(u1);
    second = clipped_tail_of(u2);
  }
  const PairValues values = evaluate(op, first, second);
  if (asks(op.task, GIVE_SCORES | TAKE_SCORES)) return values;
  return in_probabilities(values, u1, u2);
}
