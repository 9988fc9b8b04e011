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
