// A stable merge sort of lines of elements of BYTES bytes, with their indices if INDEXED. A group sorts a
// tile, and each further launch merges pairs of runs. An item finds its place by searching the other run's
// keys.
#include "math/wide.cl"

#define TILE (THREADS * PER_THREAD)

#if BYTES == 8
#define Key u64
#define Element u64
#elif BYTES == 4
#define Key u32
#define Element u32
#elif BYTES == 2
#define Key u32
#define Element u16
#else
#define Key u32
#define Element u8
#endif

BUFFER(Element, source);
BUFFER(u32, source_indices);
BUFFER(Element, destination);
BUFFER(u32, destination_indices);
// For each tile: how many of the merged items before it come from the earlier run.
BUFFER(u32, splits);
PARAMETER(u32, lines);
PARAMETER(u32, line_length);
// Of the runs that are merged.
PARAMETER(u32, width);
PARAMETER(u32, writes_elements);
// Whether indices are written as int64.
PARAMETER(u32, is_last);
// A KeyRule.
PARAMETER(Key, magnitude);
PARAMETER(Key, flip);
PARAMETER(Key, limit);
PARAMETER(Key, beyond);

SHARED(Key, keys, TILE);
PRIVATE(Key, own_elements, PER_THREAD);
PRIVATE(u32, own_places, PER_THREAD);

#if BYTES == 8
bool is_less(Key a, Key b) { return less64(a, b); }
Key negated(Key a) { return negate64(a); }
#else
bool is_less(Key a, Key b) { return a < b; }
Key negated(Key a) { return (~a + 1) & (ALL_ONES >> (32 - 8 * BYTES)); }
#endif

Key key_of(Key element) {
  const Key size = element & magnitude;
  return select(select(size, negated(size), is_less(size, element)) ^ flip, beyond, is_less(limit, size));
}

u32 tiles_in_line() { return (line_length + (TILE - 1)) / TILE; }

// How many of the tile's sorted keys from `first` to `end` come before `key`. Equal ones do if they are
// earlier.
u32 count_before(Key key, u32 first, u32 end, bool are_earlier) {
  u32 low = first;
  u32 high = end;
  while (low < high) {
    const u32 middle = (low + high) / 2;
    const Key other = keys[middle];
    const bool is_before = select(is_less(other, key), !is_less(key, other), are_earlier);
    low = select(low, middle + 1, is_before);
    high = select(middle, high, is_before);
  }
  return low - first;
}

// Where the item at `place` goes when the runs from `first` to `middle` and from there to `end` are merged.
u32 merged_place(Key key, u32 place, u32 first, u32 middle, u32 end) {
  const bool is_late = place >= middle;
  return select(place, first + (place - middle), is_late) +
         count_before(key, select(middle, first, is_late), select(end, middle, is_late), is_late);
}

void put_item(u32 place, Key element, u32 index) {
  if (writes_elements != 0) destination[place] = element;
#if INDEXED
  destination_indices[place << is_last] = index;
  if (is_last != 0) destination_indices[2 * place + 1] = 0;
#endif
}

// A tile holds whole lines, or a part of one.
void sort_tiles() {
  const u32 span = min(line_length, TILE);
  const u32 line = group_index / tiles_in_line() * (TILE / span);
  const u32 begin = group_index % tiles_in_line() * TILE;
  const u32 origin = line * line_length + begin;
  const u32 size = min(min(TILE / span, lines - line) * line_length - begin, TILE);
  UNROLL for (u32 k = 0; k < PER_THREAD; k++) {
    own_places[k] = k * THREADS + thread_index;
    if (own_places[k] < size) own_elements[k] = source[origin + own_places[k]];
  }
  for (u32 run = 1; run < span; run *= 2) {
    UNROLL for (u32 k = 0; k < PER_THREAD; k++) {
      if (own_places[k] < size) keys[own_places[k]] = key_of(own_elements[k]);
    }
    sync_group();
    UNROLL for (u32 k = 0; k < PER_THREAD; k++) {
      const u32 place = own_places[k];
      const u32 start = (k * THREADS + thread_index) / span * span;
      const u32 end = min(start + span, size);
      const u32 first = place - ((place - start) & (2 * run - 1));
      if (place < size)
        own_places[k] =
            merged_place(keys[place], place, first, min(first + run, end), min(first + 2 * run, end));
    }
    sync_group();
  }
  UNROLL for (u32 k = 0; k < PER_THREAD; k++) {
    if (own_places[k] < size)
      put_item(origin + own_places[k], own_elements[k], begin + (k * THREADS + thread_index) % span);
  }
}

// The two runs that a tile is merged from, and where it starts, as places in all lines.
typedef struct {
  u32 first;
  u32 middle;
  u32 end;
  u32 tile_start;
} Runs;

Runs runs_of(u32 tile) {
  const u32 origin = tile / tiles_in_line() * line_length;
  const u32 begin = tile % tiles_in_line() * TILE;
  const u32 first = begin - (begin & (2 * width - 1));
  Runs runs;
  runs.first = origin + first;
  runs.middle = origin + min(first + width, line_length);
  runs.end = origin + min(first + 2 * width, line_length);
  runs.tile_start = origin + begin;
  return runs;
}

void find_splits() {
  const u32 tile = group_index * THREADS + thread_index;
  if (tile >= lines * tiles_in_line()) return;
  const Runs runs = runs_of(tile);
  const u32 before = runs.tile_start - runs.first;
  u32 low = before - min(before, runs.end - runs.middle);
  u32 high = min(before, runs.middle - runs.first);
  while (low < high) {
    const u32 taken = (low + high) / 2;
    if (is_less(key_of(source[runs.middle + before - taken - 1]), key_of(source[runs.first + taken]))) {
      high = taken;
    } else {
      low = taken + 1;
    }
  }
  splits[tile] = low;
}

void merge_tiles() {
  const Runs runs = runs_of(group_index);
  const u32 size = min(runs.end - runs.tile_start, TILE);
  const u32 early = runs.first + splits[group_index];
  const u32 late = runs.middle + (runs.tile_start - early);
  u32 from_early = runs.middle - early;
  if (runs.tile_start + size < runs.end) from_early = runs.first + splits[group_index + 1] - early;
  UNROLL for (u32 k = 0; k < PER_THREAD; k++) {
    const u32 place = k * THREADS + thread_index;
    own_places[k] = select(late + place - from_early, early + place, place < from_early);
    if (place < size) own_elements[k] = source[own_places[k]];
  }
  UNROLL for (u32 k = 0; k < PER_THREAD; k++) keys[k * THREADS + thread_index] = key_of(own_elements[k]);
  sync_group();
  UNROLL for (u32 k = 0; k < PER_THREAD; k++) {
    const u32 place = k * THREADS + thread_index;
    if (place < size) {
      u32 index = 0;
#if INDEXED
      index = source_indices[own_places[k]];
#endif
      put_item(runs.tile_start + merged_place(keys[place], place, 0, from_early, size), own_elements[k],
               index);
    }
  }
}
