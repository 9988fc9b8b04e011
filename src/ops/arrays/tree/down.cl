// The way down a tree in the chained order: each tile is scanned onward from the prefix before it.
#include "ops/arrays/tree/store.cl"

// The level above, scanned. The top has none, and starts from `initial`.
BUFFER(Element, carries);
PARAMETER(u32, is_top);

// A prefix is always on the left, where its tag does not matter.
Element extended(Element prefix, Value block) { return combine(make_value(prefix, NO_TAG), block).element; }

void scan_tiles() {
  const Place corner = corner_of(group_index);
  const Place own = place_of(corner, thread_index * RUN);
  Element before = initial;
  Element after = initial;
  if (is_top == 0 && is_on_a_line(own)) {
    before = carries[index_above(own)];
    // The last prefix of a tile may end a larger block, so it comes from above too.
    if ((own.along >> along_bits) + 1 < tiles) after = carries[index_above(own) + inner];
  }
  load_run(corner);
  const Value total = sweep_up();
  if (is_top != 0) after = extended(initial, total);

#pragma unroll
  for (u32 depth = 0; depth < THREAD_BITS; depth++) {
    const u32 level = THREAD_BITS - 1 - depth;
    const u32 node = (THREADS + thread_index) >> level;
    if (level < along_bits - RUN_BITS && (node & 1) != 0) before = extended(before, group_nodes[node - 1]);
  }
  prefixes[1] = before;
#pragma unroll
  for (u32 j = 1; j < RUN; j++) {
    prefixes[2 * j] = prefixes[j];
    prefixes[2 * j + 1] = extended(prefixes[j], nodes[2 * j]);
  }
  if (is_first_of_all(own)) prefixes[RUN] = first_output;
  store_run(corner, after);
}
