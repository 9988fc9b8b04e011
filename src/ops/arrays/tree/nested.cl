// A tile's prefixes in the nested order: each takes the blocks before it, the smallest first.
#include "ops/arrays/tree/store.cl"

// What up.cl has kept.
BUFFER(Element, tile_nodes);
BUFFER(Tag, tile_node_tags);
// The number of the array's first tile in the whole line.
PARAMETER(u64, first_tile);
PARAMETER(u32, has_initial);

// Before each element of the run, and after its last.
PRIVATE(Value, sums, RUN + 1);

// The 2^bit tiles that this bit of the tile's number stands for. Before the array, the state has them.
Value tiles_before(Place place, u64 number, u32 bit) {
  const u64 nearer = subtract64(number, shift_left64(shift_right64(number, bit), bit));
  const u32 tile = place.along >> along_bits;
  if (!less64(nearer, widen(tile))) return earlier_total(along_bits + bit);
  const u32 index = index_above(place) - (nearer.x + 1) * inner;
#if TAGGED
  return make_value(tile_nodes[index], tile_node_tags[index]);
#else
  return make_value(tile_nodes[index], NO_TAG);
#endif
}

#if LONG_LINES
// All threads need the same blocks, so they load them together.
SHARED(Value, earlier_tiles, 64);
#endif

void prepend(Value block) {
#if GUARDS_SUBNORMALS
  // Next to a term this large, no subnormal matters and none arises.
  if ((block.element & 0x70000000) != 0) {
#pragma unroll
    for (u32 j = 0; j < RUN + 1; j++)
      sums[j].element = as_uint(as_float(block.element) + as_float(sums[j].element));
    return;
  }
#endif
#pragma unroll
  for (u32 j = 0; j < RUN + 1; j++) sums[j] = combine(block, sums[j]);
}

void prepend_tiles(Place place, u64 number, u32 bits, u32 first_bit) {
  for (u32 rest = bits; rest != 0; rest = rest & (rest - 1)) {
    const u32 bit = first_bit + 31 - clz(rest ^ (rest - 1));
#if LONG_LINES
    prepend(earlier_tiles[bit]);
#else
    prepend(tiles_before(place, number, bit));
#endif
  }
}

void scan_tiles() {
  const Place corner = corner_of(group_index);
  const Place own = place_of(corner, thread_index * RUN);
  const u64 number = add64(first_tile, widen(corner.along >> along_bits));
#if LONG_LINES
  for (u32 bit = thread_index; bit < 64; bit += THREADS) {
    if ((shift_right64(number, bit).x & 1) != 0) earlier_tiles[bit] = tiles_before(corner, number, bit);
  }
#endif
  load_run(corner);
  sweep_up();

  sums[0] = make_value(identity, NO_TAG);
#pragma unroll
  for (u32 j = 0; j < RUN; j++) sums[j + 1] = nodes[RUN + j];
#pragma unroll
  for (u32 level = 0; level < RUN_BITS; level++) {
#pragma unroll
    for (u32 j = 0; j < RUN; j++) {
      if (((j >> level) & 1) != 0) sums[j + 1] = combine(sums[(j >> level) << level], sums[j + 1]);
    }
  }
  for (u32 rest = low_bits(thread_index, along_bits - RUN_BITS); rest != 0; rest = rest & (rest - 1))
    prepend(group_nodes[((THREADS + thread_index) >> (31 - clz(rest ^ (rest - 1)))) - 1]);
  if (is_on_a_line(own)) {
    prepend_tiles(own, number, number.x, 0);
    prepend_tiles(own, number, number.y, 32);
  }
  if (has_initial != 0) prepend(make_value(initial, NO_TAG));

#pragma unroll
  for (u32 j = 0; j < RUN; j++) prefixes[RUN + j] = sums[j].element;
  if (is_first_of_all(own)) prefixes[RUN] = first_output;
  store_run(corner, sums[RUN].element);
}
