// A pair copula of discrete variables. Each argument is an interval from F(x-) to F(x), and that of a
// continuous variable has no width. The density is the mean over the rectangle, and an h-function is given
// the whole interval of the other variable.

typedef struct {
  real log_pdf;
  real hfunc1;
  real hfunc1_left;
  real hfunc2;
  real hfunc2_left;
} DiscreteValues;

// `direction` is -1 in the upper half. Seen from the nearer end of [0, 1], the interval runs from `inner` to
// `outer`. Below the width `limit`, a difference is less accurate than the derivative at the middle.
typedef struct {
  real left;
  real width;
  real middle;
  real limit;
  real direction;
  real inner;
  real outer;
} Interval;

PORTABLE Interval interval_of(real tail, real left) {
  Interval interval;
  interval.width = at_least(tail_difference(tail, left), literal(0.0));
  interval.left = select(tail, left, interval.width > literal(0.0));
  const real across = fma(literal(0.5), interval.width, left);
  interval.middle = select(literal(0.5) * (tail + interval.left), tail_of_both(across, literal(1.0) - across),
                           is_upper(tail) && interval.left > literal(0.0));
  interval.limit = literal(1.0e-4) * magnitude(interval.middle);
  interval.direction = negated_if(literal(1.0), is_upper(interval.middle));
  interval.inner = select(interval.left, -tail, is_upper(interval.middle));
  interval.outer = select(tail, -interval.left, is_upper(interval.middle));
  return interval;
}

PORTABLE Condition is_wide(Interval interval) { return interval.width > interval.limit; }
PORTABLE Condition may_be_narrow(Interval interval) { return interval.width < literal(2.0) * interval.limit; }

// The tail of an h-function at the upper or the lower end of `other`, from its values as seen from the nearer
// end.
PORTABLE real tail_at_end(Interval other, real at_inner, real at_outer, real end_sign) {
  const real p = select(at_outer, at_inner, other.direction * end_sign < literal(0.0));
  return tail_of_both(p, literal(1.0) - p) * other.direction;
}

// A difference of probabilities over a width. It is kept above their rounding error.
PORTABLE real mean_density(real difference, real size, real extent) {
  return at_least(at_least(difference, last_place() * magnitude(size)) / at_least(extent, tiny()), tiny());
}

// From clipped tails to clipped tails. The loops keep a GPU's compiler from making nine copies of the
// families.
NOINLINE DiscreteValues discrete_values(PairOp op, real u, real u_left, real v, real v_left) {
  const Interval first = interval_of(u, u_left);
  const Interval second = interval_of(v, v_left);
  DiscreteValues values;
  values.log_pdf = literal(0.0);
  values.hfunc1 = v;
  values.hfunc1_left = v;
  values.hfunc2 = u;
  values.hfunc2_left = u;
  const bool wants_density = asks(op.task, GIVE_LOG_PDF);
  const bool wants_hfunc1 = any_lane(may_be_narrow(first)) &&
                            (asks(op.task, GIVE_HFUNC1) || (wants_density && any_lane(is_wide(second))));
  const bool wants_hfunc2 = any_lane(may_be_narrow(second)) &&
                            (asks(op.task, GIVE_HFUNC2) || (wants_density && any_lane(is_wide(first))));
  for (u32 turn = 0; turn < 5; turn++) {
    PairOp point = op;
    point.task = GIVE_LOG_PDF;
    real x = first.middle;
    real y = second.middle;
    bool is_wanted = wants_density && any_lane(may_be_narrow(first) && may_be_narrow(second));
    if (turn < 2) {
      point.task = GIVE_HFUNC1 | UNCLIPPED;
      y = v;
      if (turn == 1) y = second.left;
      is_wanted = wants_hfunc1 && (turn == 0 || any_lane(second.width > literal(0.0)));
    } else if (turn < 4) {
      point.task = GIVE_HFUNC2 | UNCLIPPED;
      x = u;
      if (turn == 3) x = first.left;
      is_wanted = wants_hfunc2 && (turn == 2 || any_lane(first.width > literal(0.0)));
    }
    if (!is_wanted) continue;
    const PairValues found = evaluate(point, x, y);
    if (turn == 0) values.hfunc1 = found.hfunc1;
    if (turn < 2) values.hfunc1_left = found.hfunc1;
    if (turn == 2) values.hfunc2 = found.hfunc2;
    if (turn == 2 || turn == 3) values.hfunc2_left = found.hfunc2;
    if (turn == 4) values.log_pdf = found.log_pdf;
  }
  real density =
      select(mean_density(tail_difference(values.hfunc2, values.hfunc2_left), values.hfunc2, first.width),
             mean_density(tail_difference(values.hfunc1, values.hfunc1_left), values.hfunc1, second.width),
             is_wide(second));

  if (any_lane(is_wide(first) && is_wide(second)) ||
      (asks(op.task, GIVE_HFUNC1) && any_lane(is_wide(first))) ||
      (asks(op.task, GIVE_HFUNC2) && any_lane(is_wide(second)))) {
    real inner_inner = literal(0.0);
    real inner_outer = literal(0.0);
    real outer_inner = literal(0.0);
    real outer_outer = literal(0.0);
    for (u32 corner = 0; corner < 4; corner++) {
      real x = first.inner;
      real y = second.inner;
      if (corner >= 2) x = first.outer;
      if ((corner & 1) != 0) y = second.outer;
      inner_inner = inner_outer;
      inner_outer = outer_inner;
      outer_inner = outer_outer;
      outer_outer = quadrant_chance(op, x, y, first.direction, second.direction);
    }
    const real u_width = at_least(first.width, tiny());
    const real v_width = at_least(second.width, tiny());
    const real v_inner = (outer_inner - inner_inner) / u_width;
    const real v_outer = (outer_outer - inner_outer) / u_width;
    const real u_inner = (inner_outer - inner_inner) / v_width;
    const real u_outer = (outer_outer - outer_inner) / v_width;
    values.hfunc1 =
        select(values.hfunc1, tail_at_end(second, v_inner, v_outer, literal(1.0)), is_wide(first));
    values.hfunc1_left =
        select(values.hfunc1_left, tail_at_end(second, v_inner, v_outer, literal(-1.0)), is_wide(first));
    values.hfunc2 =
        select(values.hfunc2, tail_at_end(first, u_inner, u_outer, literal(1.0)), is_wide(second));
    values.hfunc2_left =
        select(values.hfunc2_left, tail_at_end(first, u_inner, u_outer, literal(-1.0)), is_wide(second));
    density = select(density, mean_density(v_outer - v_inner, outer_outer / u_width, v_width),
                     is_wide(first) && is_wide(second));
  }
  values.log_pdf = select(values.log_pdf, natural_log(density), is_wide(first) || is_wide(second));
  values.hfunc1 = clipped(values.hfunc1);
  values.hfunc1_left = clipped(values.hfunc1_left);
  values.hfunc2 = clipped(values.hfunc2);
  values.hfunc2_left = clipped(values.hfunc2_left);
  return values;
}

// Whether the caller's F(x) and F(x-) are no probabilities, or the wrong way round.
PORTABLE Condition is_no_interval(real p, real left) {
  return is_no_probability(p) || is_no_probability(left) || is_no_probability(p - left);
}

// From and to the caller's numbers: the one thing that the task asks for, and its left limit.
typedef struct {
  real value;
  real left;
} DiscreteResult;

PORTABLE DiscreteResult discrete_result(PairOp op, real u1, real u1_left, real u2, real u2_left) {
  const DiscreteValues values = discrete_values(op, clipped_tail_of(u1), clipped_tail_of(u1_left),
                                                clipped_tail_of(u2), clipped_tail_of(u2_left));
  DiscreteResult result;
  result.value = probability_of(values.hfunc1);
  result.left = probability_of(values.hfunc1_left);
  if (asks(op.task, GIVE_HFUNC2)) {
    result.value = probability_of(values.hfunc2);
    result.left = probability_of(values.hfunc2_left);
  }
  if (asks(op.task, GIVE_LOG_PDF)) result.value = values.log_pdf;
  const Condition is_missing = is_no_interval(u1, u1_left) || is_no_interval(u2, u2_left);
  result.value = select(result.value, not_a_number, is_missing);
  result.left = select(result.left, not_a_number, is_missing);
  return result;
}
