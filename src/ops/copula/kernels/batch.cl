// Many pair copulas in one launch, each on columns of its own, with a thread for each row.
#if JIT
// clang-format off
#include "math/reals.cl"
#include "ops/copula/families/layout.cl"
#include "ops/copula/families/all.cl"
// clang-format on
#endif

// Three for each item: a PairOp that ends with the count of rows; where the two arguments and their left
// limits start; and where the weights, the results and their left limits start. Weights lie in `seconds`.
BUFFER(Quad, items);
BUFFER(real, firsts);
BUFFER(real, seconds);
BUFFER(real, outputs);
// Results are padded to this many rows with -0, which leaves a sum's bits alone.
PARAMETER(u32, padded_rows);
PARAMETER(u32, groups_per_item);

PORTABLE u32 item_of_thread() { return 3 * (group_index / groups_per_item); }
PORTABLE u32 row_of_thread() { return (group_index % groups_per_item) * THREADS + thread_index; }

// Pads, and tells whether this thread has a row to work on.
PORTABLE bool has_row() {
  const u32 row = row_of_thread();
  if (row < items[item_of_thread()].w) return true;
  if (row < padded_rows) outputs[items[item_of_thread() + 2].y + row] = -literal(0.0);
  return false;
}

PORTABLE void put_result(u32 task, real value) {
  const Quad starts = items[item_of_thread() + 2];
  real result = value;
  if (asks(task, WEIGHTED)) result = value * seconds[starts.x + row_of_thread()];
  outputs[starts.y + row_of_thread()] = result;
}

PORTABLE void pair_batch() {
  if (!has_row()) return;
  const u32 row = row_of_thread();
  PairOp op = op_in(items[item_of_thread()]);
  // This spares the kernel the inverses.
  op.task = op.task & (GIVE_LOG_PDF | GIVE_HFUNC1 | GIVE_HFUNC2 | WEIGHTED);
  const Quad starts = items[item_of_thread() + 1];
  const PairValues values = pair_values(op, firsts[starts.x + row], seconds[starts.y + row]);
  real value = values.log_pdf;
  if (asks(op.task, GIVE_HFUNC1)) value = values.hfunc1;
  if (asks(op.task, GIVE_HFUNC2)) value = values.hfunc2;
  put_result(op.task, value);
}

#ifndef BASIC_FAMILIES
PORTABLE void discrete_batch() {
  if (!has_row()) return;
  const u32 row = row_of_thread();
  const PairOp op = op_in(items[item_of_thread()]);
  const Quad starts = items[item_of_thread() + 1];
  const DiscreteResult result = discrete_result(op, firsts[starts.x + row], firsts[starts.z + row],
                                                seconds[starts.y + row], seconds[starts.w + row]);
  put_result(op.task, result.value);
  if (!asks(op.task, GIVE_LOG_PDF)) outputs[items[item_of_thread() + 2].z + row] = result.left;
}
#endif
