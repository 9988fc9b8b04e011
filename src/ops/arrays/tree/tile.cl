// A group's tile of `outer` slabs of `inner` columns, and its part of the tree of tree.hpp.
//
// The tile holds a block of 2^along_bits elements from each of several lines, or with LONG_LINES from one.
// Threads load it in the order of memory, and then each takes RUN neighbours of one line. If those long
// lines are PACKED, they start on 16 bytes and have no gaps, no lead and no other dtype, and a thread loads
// its own run.
#include "ops/arrays/tree/operator.cl"

#define TILE (THREADS * RUN)

BUFFER(Quad, source_quads);
BUFFER(u8, heads);
BUFFER(Tag, source_tags);
// A Carry, as words.
BUFFER(u32, earlier_state);

PARAMETER(u32, outer);
PARAMETER(u32, length);
PARAMETER(u32, tiles);
// The places in the first tile that lie before the array. The state stands in for their elements.
PARAMETER(u32, lead);
// The state's first total of this level: an element here is a block of 2^level_bits at the bottom.
PARAMETER(u32, level_bits);
PARAMETER(u64, position);
PARAMETER(Layout, heads_layout);
// The tile's `column_bits` if the source is read across the columns, or else 0.
PARAMETER(u32, load_bits);

#if LONG_LINES
#define inner 1
#define column_groups 1
#define column_bits 0
#define along_bits TILE_BITS
#else
PARAMETER(u32, inner);
PARAMETER(u32, column_groups);
PARAMETER(u32, column_bits);
PARAMETER(u32, along_bits);
#endif

SHARED(Element, elements, TILE + THREADS + THREADS / 32);
SHARED(Tag, tags, TILE + THREADS + THREADS / 32);
// Heaps: node n has the children 2n and 2n + 1.
SHARED(Value, group_nodes, 2 * THREADS);
PRIVATE(Value, nodes, 2 * RUN);

typedef struct {
  u32 slab;
  u32 along;  // From the start of the first tile.
  u32 column;
} Place;

Place corner_of(u32 group) {
  Place corner;
  corner.column = (group % column_groups) << column_bits;
  corner.along = (group / column_groups % tiles) << along_bits;
  corner.slab = (group / column_groups / tiles) << (TILE_BITS - along_bits - column_bits);
  return corner;
}

u32 low_bits(u32 number, u32 bits) { return number & ((1 << bits) - 1); }

// A tile's slots are numbered line after line. This is the one that a thread moves in its `turn`, if
// neighbouring threads take 2^across_bits neighbouring lines.
u32 slot_to_move(u32 turn, u32 across_bits) {
  const u32 n = turn * THREADS + thread_index;
#if LONG_LINES
  return n;
#else
  const u32 line = ((n >> (across_bits + along_bits)) << across_bits) | low_bits(n, across_bits);
  return (line << along_bits) | low_bits(n >> across_bits, along_bits);
#endif
}

Place place_of(Place corner, u32 slot) {
  Place place = corner;
#if LONG_LINES
  place.along += slot;
#else
  place.along += low_bits(slot, along_bits);
  place.column += low_bits(slot >> along_bits, column_bits);
  place.slab += slot >> (along_bits + column_bits);
#endif
  return place;
}

bool ends_block(u32 slot) { return low_bits(slot + 1, along_bits) == 0; }
bool is_on_a_line(Place place) { return place.slab < outer && place.column < inner; }
bool exists(Place place) { return is_on_a_line(place) && (place.along - lead) < length; }
u32 index_of(Layout strides, Place place) {
  return index_in(strides, place.slab, place.along - lead, place.column);
}
bool is_first_of_all(Place place) { return level_bits == 0 && place.along == 0 && is_zero64(position); }

// Whether the tile is known to have no padding, nor the first element of all.
bool is_interior(Place corner) {
#if LONG_LINES
  return corner.along > 0 && corner.along + TILE <= lead + length;
#else
  return false;
#endif
}

// Of the place's tile, in the level above.
u32 index_above(Place place) {
  return (place.slab * tiles + (place.along >> along_bits)) * inner + place.column;
}

// Gaps spread runs, and lines, over the banks of shared memory.
#if LONG_LINES
u32 cell_of(u32 slot) { return slot + slot / (2 * RUN); }
u32 cell_to_move(u32 turn, u32 across_bits, u32 ahead) {
  if (THREADS < 2 * RUN) return cell_of(slot_to_move(turn, 0) + ahead);
  return cell_of(thread_index + ahead) + cell_of(turn * THREADS);
}
#else
u32 cell_of(u32 slot) { return slot + slot / RUN + slot / (32 * RUN); }

// What follows a block is in the gap after it.
u32 cell_to_move(u32 turn, u32 across_bits, u32 ahead) {
  const u32 slot = slot_to_move(turn, across_bits);
  return select(cell_of(slot + ahead), cell_of(slot) + ahead, ends_block(slot));
}
#endif

void put(u32 cell, Value value) {
  elements[cell] = value.element;
#if TAGGED
  tags[cell] = value.tag;
#endif
}

Value taken(u32 cell) {
#if TAGGED
  return make_value(elements[cell], tags[cell]);
#else
  return make_value(elements[cell], NO_TAG);
#endif
}

Tag tag_at(Place place) {
#if SEGMENTED
  const u32 flag = heads[index_of(heads_layout, place)];
  return u32(flag != 0 && !is_first_of_all(place));
#elif LOCATES
  if (level_bits != 0) return source_tags[index_of(source_layout, place)];
  return add64(position, widen(place.along - lead));
#else
  return NO_TAG;
#endif
}

Value load(Place place) { return make_value(load_element(index_of(source_layout, place)), tag_at(place)); }

Value load_or_pad(Place place) {
  if (exists(place)) return load(place);
  return make_value(identity, NO_TAG);
}

u32 word_of_total(u32 level) { return 2 + (level_bits + level) * VALUE_WORDS; }

Value earlier_total(u32 level) {
  const u32 word = word_of_total(level);
  Value value = make_value(identity, NO_TAG);
#if WIDE
  value.element = make64(earlier_state[word], earlier_state[word + 1]);
#else
  value.element = earlier_state[word];
#endif
#if LOCATES
  value.tag = make64(earlier_state[word + 2], earlier_state[word + 3]);
#elif SEGMENTED
  value.tag = earlier_state[word + VALUE_WORDS / 2];
#endif
  return value;
}

// Leaves the thread's run in the leaves of `nodes`.
#if PACKED
void load_run(Place corner) {
  const Place first = place_of(corner, thread_index * RUN);
  if (!is_interior(corner)) {
#pragma unroll
    for (u32 j = 0; j < RUN; j++) nodes[RUN + j] = load_or_pad(place_of(first, j));
    return;
  }
#pragma unroll
  for (u32 q = 0; q < QUADS; q++) {
    const Quad quad = source_quads[index_of(source_layout, first) / (RUN / QUADS) + q];
#if WIDE
    nodes[RUN + 2 * q].element = make64(quad.x, quad.y);
    nodes[RUN + 2 * q + 1].element = make64(quad.z, quad.w);
#else
    nodes[RUN + 4 * q].element = quad.x;
    nodes[RUN + 4 * q + 1].element = quad.y;
    nodes[RUN + 4 * q + 2].element = quad.z;
    nodes[RUN + 4 * q + 3].element = quad.w;
#endif
  }
#pragma unroll
  for (u32 j = 0; j < RUN; j++) nodes[RUN + j].tag = tag_at(place_of(first, j));
}
#else
void fetch_tile(Place corner) {
#if MANY_AXES
  // Unrolled, the divisions would take long to compile.
  for (u32 turn = 0; turn < RUN; turn++)
    put(cell_to_move(turn, load_bits, 0), load_or_pad(place_of(corner, slot_to_move(turn, load_bits))));
#else
  if (is_interior(corner)) {
#pragma unroll
    for (u32 turn = 0; turn < RUN; turn++) nodes[RUN + turn] = load(place_of(corner, slot_to_move(turn, 0)));
  } else {
#pragma unroll
    for (u32 turn = 0; turn < RUN; turn++)
      nodes[RUN + turn] = load_or_pad(place_of(corner, slot_to_move(turn, load_bits)));
  }
#pragma unroll
  for (u32 turn = 0; turn < RUN; turn++) put(cell_to_move(turn, load_bits, 0), nodes[RUN + turn]);
#endif
}

void load_run(Place corner) {
  fetch_tile(corner);
  sync_group();
  // An earlier block's total, put at its end after nothing but padding, gives the same tree above it.
  if (corner.along + thread_index * RUN < lead) {
    for (u32 level = 0; level < along_bits; level++) {
      const u32 slot = ((lead >> level) << level) - 1;
      if (((lead >> level) & 1) != 0 && slot / RUN == thread_index) put(cell_of(slot), earlier_total(level));
    }
  }
#pragma unroll
  for (u32 j = 0; j < RUN; j++) nodes[RUN + j] = taken(cell_of(thread_index * RUN) + j);
}
#endif

// Fills both heaps, and returns the total of the block that the thread's run is in.
Value sweep_up() {
#pragma unroll
  for (u32 j = 1; j < RUN; j++) nodes[RUN - j] = combine(nodes[2 * (RUN - j)], nodes[2 * (RUN - j) + 1]);
  group_nodes[THREADS + thread_index] = nodes[1];
  sync_group();
#pragma unroll
  for (u32 level = 0; level < THREAD_BITS; level++) {
    const u32 width = THREADS >> (level + 1);
    const u32 node = width + thread_index;
    if (thread_index < width) group_nodes[node] = combine(group_nodes[2 * node], group_nodes[2 * node + 1]);
    sync_group();
  }
  return group_nodes[(THREADS + thread_index) >> (along_bits - RUN_BITS)];
}
