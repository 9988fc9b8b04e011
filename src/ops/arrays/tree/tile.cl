// A group's tile of an array of shape (outer, length, inner), and its part of the tree of tree.hpp.
//
// The tile holds a block of 2^along_bits elements from each of several lines. Threads load it in the order
// of memory, and then each takes RUN neighbours of one line.
#include "ops/arrays/tree/operator.cl"

#define TILE (THREADS * RUN)

BUFFER(Element, source);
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
PARAMETER(u32, head_outer_stride);
PARAMETER(u32, head_stride);
PARAMETER(u32, head_column_stride);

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

// A tile's slots are numbered line after line. This is the one that a thread moves in its `turn`.
u32 slot_to_move(u32 turn) {
  const u32 n = turn * THREADS + thread_index;
#if LONG_LINES
  return n;
#else
  const u32 line = ((n >> (column_bits + along_bits)) << column_bits) | low_bits(n, column_bits);
  return (line << along_bits) | low_bits(n >> column_bits, along_bits);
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

bool is_on_a_line(Place place) { return place.slab < outer && place.column < inner; }
bool exists(Place place) { return is_on_a_line(place) && (place.along - lead) < length; }
u32 index_of(Place place) { return (place.slab * length + place.along - lead) * inner + place.column; }
bool is_first_of_all(Place place) { return level_bits == 0 && place.along == 0 && is_zero64(position); }

// Of the place's tile, in the level above.
u32 index_above(Place place) {
  return (place.slab * tiles + (place.along >> along_bits)) * inner + place.column;
}

// The gaps spread runs, and lines, over the banks of shared memory.
u32 cell_of(u32 slot) { return slot + slot / RUN + slot / (32 * RUN); }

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

// Padding reads element 0, since a branch would keep the loads from overlapping.
Value load(Place place) {
  const bool is_real = exists(place);
  const u32 index = select(0, index_of(place), is_real);
  const Element element = source[index];
  Tag tag = NO_TAG;
#if SEGMENTED
  const u32 head =
      place.slab * head_outer_stride + (place.along - lead) * head_stride + place.column * head_column_stride;
  const u32 flag = heads[select(0, head, is_real)];
  tag = u32(flag != 0 && !is_first_of_all(place));
#elif LOCATES
  tag = add64(position, widen(place.along - lead));
  if (level_bits != 0) tag = source_tags[index];
#endif
  return make_value(select(identity, element, is_real), select(NO_TAG, tag, is_real));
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
void load_run(Place corner) {
#pragma unroll
  for (u32 turn = 0; turn < RUN; turn++) nodes[RUN + turn] = load(place_of(corner, slot_to_move(turn)));
#pragma unroll
  for (u32 turn = 0; turn < RUN; turn++) put(cell_of(slot_to_move(turn)), nodes[RUN + turn]);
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

// Fills both heaps, and returns the total of the block that the thread's run is in.
Value sweep_up() {
#pragma unroll
  for (u32 j = 1; j < RUN; j++) nodes[RUN - j] = combine(nodes[2 * (RUN - j)], nodes[2 * (RUN - j) + 1]);
  group_nodes[THREADS + thread_index] = nodes[1];
  sync_group();
  for (u32 level = 1; level <= along_bits - RUN_BITS; level++) {
    const u32 node = (THREADS >> level) + thread_index;
    if (thread_index < (THREADS >> level))
      group_nodes[node] = combine(group_nodes[2 * node], group_nodes[2 * node + 1]);
    sync_group();
  }
  return group_nodes[(THREADS + thread_index) >> (along_bits - RUN_BITS)];
}

bool ends_block(u32 slot) { return low_bits(slot + 1, along_bits) == 0; }
