// The way down a tree: each tile is scanned onward from the prefix before it.
#include "ops/arrays/tree/tile.cl"

BUFFER(Element, destination);
BUFFER(Quad, destination_quads);
// The level above, scanned. The top has none, and starts from `initial`.
BUFFER(Element, carries);
PARAMETER(u32, is_top);
PARAMETER(Element, initial);

// Above the bottom, the output is the bare prefix before each element.
PARAMETER(u32, inclusive);
PARAMETER(Element, first_output);
PARAMETER(Element, segment_output);

PRIVATE(Element, prefixes, 2 * RUN + 1);

// A prefix is always on the left, where its tag does not matter.
Element extended(Element prefix, Value block) { return combine(make_value(prefix, NO_TAG), block).element; }

// An inclusive output is the prefix before the next element. `after` is the one after the block.
#if PACKED
SHARED(Element, run_starts, THREADS + 1);

void store_run(Place corner, Element after) {
  run_starts[thread_index] = prefixes[RUN];
  if (thread_index == 0) run_starts[THREADS] = after;
  sync_group();
  prefixes[2 * RUN] = run_starts[thread_index + 1];
#pragma unroll
  for (u32 j = 0; j < RUN; j++) {
    const bool restarts = level_bits == 0 && nodes[RUN + j].tag != 0;
    prefixes[RUN + j] =
        select(select(prefixes[RUN + j], segment_output, restarts), prefixes[RUN + j + 1], inclusive != 0);
  }
  const Place first = place_of(corner, thread_index * RUN);
  if (!is_interior(corner)) {
#pragma unroll
    for (u32 j = 0; j < RUN; j++) {
      if (exists(place_of(first, j))) destination[index_of(first) + j] = prefixes[RUN + j];
    }
    return;
  }
#pragma unroll
  for (u32 q = 0; q < QUADS; q++) {
    const u32 j = RUN + q * (RUN / QUADS);
#if WIDE
    const Quad quad = make_quad(prefixes[j].x, prefixes[j].y, prefixes[j + 1].x, prefixes[j + 1].y);
#else
    const Quad quad = make_quad(prefixes[j], prefixes[j + 1], prefixes[j + 2], prefixes[j + 3]);
#endif
    destination_quads[index_of(first) / (RUN / QUADS) + q] = quad;
  }
}
#else
Element output_at(u32 turn) {
  const u32 cell = cell_to_move(turn, inclusive);
#if SEGMENTED
  if (level_bits == 0 && inclusive == 0 && tags[cell] != 0) return segment_output;
#endif
  return elements[cell];
}

void store_run(Place corner, Element after) {
#pragma unroll
  for (u32 j = 0; j < RUN; j++) elements[cell_of(thread_index * RUN) + j] = prefixes[RUN + j];
#if LONG_LINES
  if (thread_index == 0) elements[cell_of(TILE)] = after;
#else
  elements[cell_of(thread_index * RUN) + RUN] = after;
#endif
  sync_group();
  if (is_interior(corner)) {
#pragma unroll
    for (u32 turn = 0; turn < RUN; turn++)
      destination[index_of(place_of(corner, slot_to_move(turn)))] = output_at(turn);
    return;
  }
  for (u32 turn = 0; turn < RUN; turn++) {
    const Place place = place_of(corner, slot_to_move(turn));
    if (exists(place)) destination[index_of(place)] = output_at(turn);
  }
}
#endif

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
