// The way up a tree: each tile's total, and the state after the last element.
#include "ops/arrays/tree/tile.cl"

// Laid out as the destination is.
BUFFER(Tag, total_tags);
BUFFER(u32, later_state);
// The whole elements of this level, from the start of its first tile.
PARAMETER(u32, whole);
PARAMETER(u64, later_position);

#if KEEPS_NODES
// For each tile at the bottom, the total of the largest block that ends with it. A higher level comes later,
// and so has the last word. The first `kept` elements of this level end with such a tile.
BUFFER(Element, tile_nodes);
BUFFER(Tag, tile_node_tags);
PARAMETER(u32, bottom_tiles);
PARAMETER(u32, first_node);
PARAMETER(u32, node_step);
PARAMETER(u32, kept);

void keep_node(Place place, Value node) {
  const u32 element = place.along - lead;
  if (!is_on_a_line(place) || element >= kept) return;
  const u32 index = (place.slab * bottom_tiles + first_node + element * node_step) * inner + place.column;
  tile_nodes[index] = node.element;
#if TAGGED
  tile_node_tags[index] = node.tag;
#endif
}

void keep_nodes(Place corner) {
  u32 top = THREADS + thread_index;
  for (u32 level = RUN_BITS; level < along_bits && (top & 1) != 0; level++) top = top >> 1;
#pragma unroll
  for (u32 j = 1; j < RUN; j++)
    keep_node(place_of(corner, thread_index * RUN + j - 1), nodes[(RUN + j - 1) / (j - (j & (j - 1)))]);
  keep_node(place_of(corner, thread_index * RUN + RUN - 1), group_nodes[top]);
}
#endif

void reduce_tiles() {
  const Place corner = corner_of(group_index);
  load_run(corner);
  const Value total = sweep_up();
#if KEEPS_NODES
  keep_nodes(corner);
#endif
  const u32 slot = thread_index * RUN + RUN - 1;
  const Place place = place_of(corner, slot);
  if (ends_block(slot) && is_on_a_line(place)) {
    const u32 index = index_in(destination_layout, place.slab, place.along >> along_bits, place.column);
    store_element(index, total.element);
#if TAGGED
    total_tags[index] = total.tag;
#endif
  }
}

void store_total(u32 level, Value value) {
  const u32 word = word_of_total(level);
#if WIDE
  later_state[word] = value.element.x;
  later_state[word + 1] = value.element.y;
#else
  later_state[word] = value.element;
#endif
#if LOCATES
  later_state[word + 2] = value.tag.x;
  later_state[word + 3] = value.tag.y;
#elif SEGMENTED
  later_state[word + VALUE_WORDS / 2] = value.tag;
#endif
}

// Group k finds the block that bit k of `whole` names: it is the last tile's total with all else left out.
void advance_state() {
  const u32 level = group_index;
  const Place corner = corner_of(whole >> along_bits);
  load_run(corner);
#pragma unroll
  for (u32 j = 0; j < RUN; j++) {
    const u32 block = (corner.along + thread_index * RUN + j) >> level;
    if (block + 1 != (whole >> level)) nodes[RUN + j] = make_value(identity, NO_TAG);
  }
  const Value total = sweep_up();
  if (thread_index == 0 && ((whole >> level) & 1) != 0) store_total(level, total);
  if (thread_index == 0 && level_bits + level == 0) {
    later_state[0] = later_position.x;
    later_state[1] = later_position.y;
  }
}
