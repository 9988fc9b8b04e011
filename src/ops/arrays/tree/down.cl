// The way down a tree: each tile is scanned onward from the prefix before it.
#include "ops/arrays/tree/tile.cl"

BUFFER(Element, destination);
// The level above, scanned. The top has none, and starts from `initial`.
BUFFER(Element, carries);
PARAMETER(u32, is_top);
PARAMETER(Element, initial);

// Above the bottom, the output is the bare prefix before each element.
PARAMETER(u32, inclusive);
PARAMETER(Element, first_output);
PARAMETER(Element, segment_output);

PRIVATE(Element, prefixes, 2 * RUN);

// A prefix is always on the left, where its tag does not matter.
Element extended(Element prefix, Value block) { return combine(make_value(prefix, NO_TAG), block).element; }

Element output_at(Place place, u32 slot) {
  if (inclusive != 0) return elements[select(cell_of(slot + 1), cell_of(slot) + 1, ends_block(slot))];
  if (is_first_of_all(place)) return first_output;
#if SEGMENTED
  if (level_bits == 0 && tags[cell_of(slot)] != 0) return segment_output;
#endif
  return elements[cell_of(slot)];
}

void scan_tiles() {
  const Place corner = corner_of(group_index);
  const u32 first_slot = thread_index * RUN;
  const Place own = place_of(corner, first_slot);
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

  for (u32 level = along_bits - RUN_BITS; level > 0; level--) {
    const u32 node = (THREADS + thread_index) >> (level - 1);
    if ((node & 1) != 0) before = extended(before, group_nodes[node - 1]);
  }
  prefixes[1] = before;
#pragma unroll
  for (u32 j = 1; j < RUN; j++) {
    prefixes[2 * j] = prefixes[j];
    prefixes[2 * j + 1] = extended(prefixes[j], nodes[2 * j]);
  }
#pragma unroll
  for (u32 j = 0; j < RUN; j++) elements[cell_of(first_slot) + j] = prefixes[RUN + j];
  // It goes in the gap after the run.
  elements[cell_of(first_slot) + RUN] = after;
  sync_group();

#pragma unroll
  for (u32 turn = 0; turn < RUN; turn++) {
    const u32 slot = slot_to_move(turn);
    const Place place = place_of(corner, slot);
    if (exists(place)) destination[index_of(place)] = output_at(place, slot);
  }
}
