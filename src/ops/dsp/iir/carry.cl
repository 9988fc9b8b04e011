// Carries a state through a group of RADIX items: state = power state + item. A state has STATES high words
// and then as many low ones, since poles near the unit circle make the power's terms cancel.
//
// A thread has OWN of those pairs, from `first_row()` on. If that is not all, `word_of` asks its neighbours.
#if JIT
// clang-format off
#include "math/complex.cl"
#include "ops/dsp/iir/iir_shape.cl"
// clang-format on
#define OWN STATES
#endif

PARAMETER(Iir, job);
// A state for each column.
BUFFER(real, power);
BUFFER(real, items);
BUFFER(real, starts);
BUFFER(real, destination);
PRIVATE(real, state, 2 * OWN);
PRIVATE(real, sums, 2 * OWN);

#ifndef __CUDACC__
PORTABLE u32 first_row() { return 0; }
PORTABLE real word_of(u32 row, u32 is_low) { return state[is_low * STATES + row]; }
#endif

// Where a thread's word k is among those of the state at `place`.
PORTABLE u32 word_at(u32 place, u32 k) { return (2 * place + k / OWN) * STATES + first_row() + k % OWN; }

PORTABLE real rounding_of_sum(real a, real b, real sum) {
  const real taken = sum - a;
  return (a - (sum - taken)) + (b - taken);
}

PORTABLE void add_column(u32 column) {
  const real high = word_of(column, 0);
  const real low = word_of(column, 1);
  // The power of an unstable filter may have overflowed.
  if (high == literal(0.0)) return;
  UNROLL
  for (u32 k = 0; k < OWN; k++) {
    const real factor = power[displaced(word_at(column, 0), k)];
    const real tail = power[displaced(word_at(column, 0), STATES + k)];
    const real product = factor * high;
    const real lost = fma(tail, high, fma(factor, low, fma(factor, high, -product)));
    const real sum = sums[k] + product;
    sums[OWN + k] = sums[OWN + k] + (rounding_of_sum(sums[k], product, sum) + lost);
    sums[k] = sum;
  }
}

// The state becomes the sums, plus the power times the state.
PORTABLE void advance() {
#ifdef __CUDACC__
  UNROLL
#endif
  for (u32 column = 0; column < STATES; column++) add_column(column);
  UNROLL
  for (u32 k = 0; k < OWN; k++) {
    state[k] = sums[k] + sums[OWN + k];
    state[OWN + k] = rounding_of_sum(sums[k], sums[OWN + k], state[k]);
  }
}

PORTABLE void put_state(u32 place) {
  UNROLL
  for (u32 k = 0; k < 2 * OWN; k++) destination[word_at(place, k)] = state[k];
}

// With the matrix that makes a state of a block's sums.
PORTABLE void convert_item(u32 line, u32 item) {
  UNROLL
  for (u32 k = 0; k < 2 * OWN; k++) {
    state[k] = items[word_at(line * job.item_pitch + item, k)];
    sums[k] = literal(0.0);
  }
  advance();
  put_state(line * job.length + item);
}

// Gives the group's total, or from its start the state before each item and after the line's last.
PORTABLE void carry_group(u32 group) {
  const u32 line = group / job.parts;
  if (job.converts != 0) {
    convert_item(line, group % job.parts);
    return;
  }
  const u32 first = group % job.parts * RADIX;
  UNROLL
  for (u32 k = 0; k < 2 * OWN; k++) {
    state[k] = literal(0.0);
    if (job.start_pitch > 0) state[k] = starts[word_at(line * job.start_pitch + group % job.parts, k)];
  }
  const u32 end = min(first + RADIX - job.has_outputs, job.length);
  for (u32 item = first; item < end; item++) {
    if (job.has_outputs != 0) put_state(line * (job.length + 1) + item);
    UNROLL
    for (u32 k = 0; k < 2 * OWN; k++) sums[k] = items[word_at(line * job.item_pitch + item, k)];
    advance();
  }
  put_state(select(group, line * (job.length + 1) + end, job.has_outputs != 0));
}

#if JIT
void carry_groups() {
  const u32 group = group_index * THREADS + thread_index;
  if (group < job.lines * job.parts) carry_group(group);
}
#endif
