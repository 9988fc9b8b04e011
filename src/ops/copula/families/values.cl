// What all families share. Probabilities are tails, and a score is what a family makes of one before it
// looks at the other.

BUFFER(scalar, constants);
// The least probability, and the least distance from 1.
PARAMETER(real, least);
PARAMETER(real, least_complement);
// WGSL cannot spell it.
PARAMETER(real, not_a_number);

// The density, and the second argument's distribution function given the first.
typedef struct {
  real log_pdf;
  real tail;
} Conditional;

typedef struct {
  real log_pdf;
  real hfunc1;
  real hfunc2;
} PairValues;

PORTABLE Conditional no_conditional() {
  Conditional conditional;
  conditional.log_pdf = literal(0.0);
  conditional.tail = literal(0.5);
  return conditional;
}

PORTABLE PairValues make_values(real log_pdf, real hfunc1, real hfunc2) {
  PairValues values;
  values.log_pdf = log_pdf;
  values.hfunc1 = hfunc1;
  values.hfunc2 = hfunc2;
  return values;
}

PORTABLE PairOp op_in(Quad words) {
  PairOp op;
  op.family = words.x;
  op.task = words.y;
  op.base = words.z;
  op.unused = 0;
  return op;
}

PORTABLE bool asks(u32 task, u32 bits) { return (task & bits) != 0; }
PORTABLE real constant_at(u32 place) { return literal(constants[place]); }

PORTABLE real clipped_side(real size, Condition upper) {
  return negated_if(at_least(size, select(least, least_complement, upper)), upper);
}

PORTABLE real clipped(real tail) { return clipped_side(magnitude(tail), is_upper(tail)); }

// Of any number. What is no probability is clipped too, and in_probabilities makes its results NaN.
PORTABLE real clipped_tail_of(real p) {
  const Condition upper = p > literal(0.5);
  return clipped_side(select(p, literal(1.0) - p, upper), upper);
}

// As the caller of u1 and u2 gets them.
PORTABLE PairValues in_probabilities(PairValues values, real u1, real u2) {
  const PairValues plain =
      make_values(values.log_pdf, probability_of(values.hfunc1), probability_of(values.hfunc2));
  const Condition is_missing = is_no_probability(u1) || is_no_probability(u2);
  if (!any_lane(is_missing)) return plain;
  return make_values(select(plain.log_pdf, not_a_number, is_missing),
                     select(plain.hfunc1, not_a_number, is_missing),
                     select(plain.hfunc2, not_a_number, is_missing));
}
