// A vine on a GPU. Each of a bounded number of threads takes row after row through all edges.
#if JIT
// clang-format off
#include "math/reals.cl"
#include "ops/copula/families/layout.cl"
#include "ops/copula/families/all.cl"
// clang-format on
#endif
#include "ops/copula/kernels/program.cl"

BUFFER(real, source);
BUFFER(real, destination);
BUFFER(u32, results);
PARAMETER(u32, gives_log_pdf);
PARAMETER(u32, variables);
PARAMETER(u32, rows);
PARAMETER(u32, lanes);

PORTABLE void vine_rows() {
  const u32 lane = group_index * THREADS + thread_index;
  if (lane >= lanes) return;
  for (u32 row = lane; row < rows; row += lanes) {
    real missing = literal(0.0);
    for (u32 column = 0; column < variables; column++) {
      const real u = source[row * variables + column];
      missing = select(missing, not_a_number, is_no_probability(u));
      slots[column * lanes + lane] = clipped_tail_of(u);
    }
    const real log_pdf = run_steps(lane, lanes);
    if (gives_log_pdf != 0) {
      destination[row] = select(log_pdf, missing, is_nan(missing));
      continue;
    }
    for (u32 column = 0; column < variables; column++) {
      const real p = probability_of(slots[results[column] * lanes + lane]);
      destination[row * variables + column] = select(p, missing, is_nan(missing));
    }
  }
}

#ifndef BASIC_FAMILIES
// For each variable, the column of the source that has its left limit.
BUFFER(u32, left_columns);
PARAMETER(u32, source_width);

// For a Rosenblatt transform, the destination holds the shares for within_interval.
PORTABLE void discrete_vine_rows() {
  const u32 lane = group_index * THREADS + thread_index;
  if (lane >= lanes) return;
  for (u32 row = lane; row < rows; row += lanes) {
    real missing = literal(0.0);
    for (u32 column = 0; column < variables; column++) {
      const real u = source[row * source_width + column];
      const real left = source[row * source_width + left_columns[column]];
      missing = select(missing, not_a_number, is_no_interval(u, left));
      slots[2 * column * lanes + lane] = clipped_tail_of(u);
      slots[(2 * column + 1) * lanes + lane] = clipped_tail_of(left);
    }
    const real log_pdf = run_discrete_steps(lane, lanes);
    if (gives_log_pdf != 0) {
      destination[row] = select(log_pdf, missing, is_nan(missing));
      continue;
    }
    for (u32 column = 0; column < variables; column++) {
      const u32 slot = 2 * results[column] * lanes + lane;
      const real p = within_interval(slots[slot], slots[slot + lanes], destination[row * variables + column]);
      destination[row * variables + column] = select(p, missing, is_nan(missing));
    }
  }
}
#endif
