// A thread to a chain, for products that would leave a tile almost empty. A piece is one chain.
#if JIT
#include "ops/products/engine/indices.cl"
#include "ops/products/engine/values.cl"
#endif

BUFFER(Value, a_values);
BUFFER(Value, b_values);
BUFFER(Value, totals);

// AHEAD terms are loaded before the first is needed.
PRIVATE(Value, a_ahead, AHEAD);
PRIVATE(Value, b_ahead, AHEAD);

PORTABLE Value a_term(u32 row, u32 term) { return a_values[row + term_offset(term, PATCHES == 1)]; }

PORTABLE Value b_term(Spot column, u32 term) {
  const Spot spot = term_spot(term, PATCHES == 1);
  if (!is_pixel(column, spot, PATCHES == 1)) return ZERO;
  return b_values[column.offset + spot.offset];
}

PORTABLE void multiply_each() {
  const u32 index = group_index * THREADS + thread_index;
  if (index >= division.tasks) return;
  const Task task = task_at(index, 1, 1, 1);
  const u32 row = row_offset(task, 0);
  const Spot column = column_spot(task, 0);
  Value sum = ZERO;
  u32 term = task.first_term;
  for (; term + AHEAD <= task.end_term; term += AHEAD) {
    UNROLL
    for (u32 i = 0; i < AHEAD; i++) {
      a_ahead[i] = a_term(row, term + i);
      b_ahead[i] = b_term(column, term + i);
    }
    UNROLL
    for (u32 i = 0; i < AHEAD; i++) sum = multiply_add(a_ahead[i], b_ahead[i], sum);
  }
  for (; term < task.end_term; term++) sum = multiply_add(a_term(row, term), b_term(column, term), sum);
  totals[out_offset(task, 0) + task.row * row_steps.in_out] = plus(sum, ZERO);
}
