// A vine's steps for one row, whose slots lie `stride` apart.

// A PairOp, then the slots of the two arguments and the two h-functions.
BUFFER(Quad, steps);
BUFFER(real, slots);
PARAMETER(u32, step_count);

// Returns the log density.
PORTABLE real run_steps(u32 first_slot, u32 stride) {
  real total = literal(0.0);
  for (u32 k = 0; k < step_count; k++) {
    const PairOp op = op_in(steps[2 * k]);
    const Quad places = steps[2 * k + 1];
    const PairValues values =
        evaluate(op, slots[first_slot + places.x * stride], slots[first_slot + places.y * stride]);
    if (asks(op.task, GIVE_LOG_PDF)) total = total + values.log_pdf;
    if (asks(op.task, GIVE_HFUNC1)) slots[first_slot + places.z * stride] = values.hfunc1;
    if (asks(op.task, GIVE_HFUNC2)) slots[first_slot + places.w * stride] = values.hfunc2;
  }
  return total;
}

#ifndef BASIC_FAMILIES
// The same for a vine with discrete variables. A slot is then two numbers: a value and its left limit.
PORTABLE real run_discrete_steps(u32 first_slot, u32 stride) {
  real total = literal(0.0);
  for (u32 k = 0; k < step_count; k++) {
    const PairOp op = op_in(steps[2 * k]);
    const Quad places = steps[2 * k + 1];
    const u32 first = first_slot + 2 * places.x * stride;
    const u32 second = first_slot + 2 * places.y * stride;
    const DiscreteValues values =
        discrete_values(op, slots[first], slots[first + stride], slots[second], slots[second + stride]);
    if (asks(op.task, GIVE_LOG_PDF)) total = total + values.log_pdf;
    if (asks(op.task, GIVE_HFUNC1)) {
      slots[first_slot + 2 * places.z * stride] = values.hfunc1;
      slots[first_slot + (2 * places.z + 1) * stride] = values.hfunc1_left;
    }
    if (asks(op.task, GIVE_HFUNC2)) {
      slots[first_slot + 2 * places.w * stride] = values.hfunc2;
      slots[first_slot + (2 * places.w + 1) * stride] = values.hfunc2_left;
    }
  }
  return total;
}

// The point that lies `share` of the way from a slot's left limit to its value.
PORTABLE real within_interval(real tail, real left, real share) {
  return fnma(literal(1.0) - share, at_least(tail_difference(tail, left), literal(0.0)),
              probability_of(tail));
}
#endif
