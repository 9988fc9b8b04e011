// A vine's steps for one row, whose slots lie `stride` apart.

// A Rule, then the slots of the two arguments and the two h-functions.
BUFFER(Quad, steps);
BUFFER(real, slots);
PARAMETER(u32, step_count);

// Returns the log density.
PORTABLE real run_steps(u32 first_slot, u32 stride) {
  real total = literal(0.0);
  for (u32 k = 0; k < step_count; k++) {
    const Quad words = steps[2 * k];
    const Quad places = steps[2 * k + 1];
    Rule rule;
    rule.family = words.x;
    rule.task = words.y;
    rule.law = words.z;
    rule.unused = 0;
    const Outcome outcome =
        evaluate(rule, slots[first_slot + places.x * stride], slots[first_slot + places.y * stride]);
    if (asks(rule.task, GIVE_LOG_PDF)) total = total + outcome.log_pdf;
    if (asks(rule.task, GIVE_HFUNC1)) slots[first_slot + places.z * stride] = outcome.hfunc1;
    if (asks(rule.task, GIVE_HFUNC2)) slots[first_slot + places.w * stride] = outcome.hfunc2;
  }
  return total;
}
