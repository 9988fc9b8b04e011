// Stores a tile's prefixes. A thread has those before each element of its run in the upper half of
// `prefixes`.
#include "ops/arrays/tree/tile.cl"

BUFFER(Quad, destination_quads);
// As `load_bits`.
PARAMETER(u32, store_bits);
PARAMETER(Element, initial);

// Above the bottom, the output is the bare prefix before each element.
PARAMETER(u32, inclusive);
PARAMETER(Element, first_output);
PARAMETER(Element, segment_output);

PRIVATE(Element, prefixes, 2 * RUN + 1);

// An inclusive output is the prefix before the next element. `after` is the one after the block, or in the
// nested order after the run; the last thread of a block has both.
#if PACKED
SHARED(Element, run_starts, THREADS + 1);

void store_run(Place corner, Element after) {
  run_starts[thread_index] = prefixes[RUN];
  if (thread_index == THREADS - 1) run_starts[THREADS] = after;
  sync_group();
  prefixes[2 * RUN] = run_starts[thread_index + 1];
#pragma unroll
  for (u32 j = 0; j < RUN; j++) {
    const bool restarts = level_bits == 0 && nodes[RUN + j].tag != 0;
    prefixes[RUN + j] =
        select(select(prefixes[RUN + j], segment_output, restarts), prefixes[RUN + j + 1], inclusive != 0);
  }
  const Place first = place_of(corner, thread_index * RUN);
  const u32 start = index_of(destination_layout, first);
  if (!is_interior(corner)) {
#pragma unroll
    for (u32 j = 0; j < RUN; j++) {
      if (exists(place_of(first, j))) store_element(start + j, prefixes[RUN + j]);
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
    destination_quads[start / (RUN / QUADS) + q] = quad;
  }
}
#else
Element output_at(u32 turn) {
  const u32 cell = cell_to_move(turn, store_bits, inclusive);
#if SEGMENTED
  if (level_bits == 0 && inclusive == 0 && tags[cell] != 0) return segment_output;
#endif
  return elements[cell];
}

void store_run(Place corner, Element after) {
#pragma unroll
  for (u32 j = 0; j < RUN; j++) elements[cell_of(thread_index * RUN) + j] = prefixes[RUN + j];
#if LONG_LINES
  if (thread_index == THREADS - 1) elements[cell_of(TILE)] = after;
#else
  elements[cell_of(thread_index * RUN) + RUN] = after;
#endif
  sync_group();
  if (is_interior(corner)) {
#pragma unroll
    for (u32 turn = 0; turn < RUN; turn++)
      store_element(index_of(destination_layout, place_of(corner, slot_to_move(turn, 0))), output_at(turn));
    return;
  }
  for (u32 turn = 0; turn < RUN; turn++) {
    const Place place = place_of(corner, slot_to_move(turn, store_bits));
    if (exists(place)) store_element(index_of(destination_layout, place), output_at(turn));
  }
}
#endif
