// Sorts a group's BATCH records by tile in shared memory. With WIDE_RECORDS each has two words.
#include "ops/events/summary.cl"

#if WIDE_RECORDS
#define Record u64
#else
#define Record u32
#endif
#define LEFT_OUT ALL_ONES
#define STRETCH 16

BUFFER(Record, records);
// Of shape (tiles + 1, batches): where each tile's records start in each batch.
BUFFER(u32, starts);
PARAMETER(u32, tiles);
PARAMETER(u32, batches);

SHARED(atomic_u32, tile_counts, MOST_TILES + 1);
SHARED(u32, stretch_counts, MOST_TILES / STRETCH + 1);
SHARED(u32, tile_starts, MOST_TILES + 1);
PRIVATE(Record, own_records, PER_THREAD);
// The tile, above the record's rank within it.
PRIVATE(u32, places, PER_THREAD);

void put_sorted(u32 rank, Record record) {
#if WIDE_RECORDS
  workspace[2 * rank] = record.x;
  workspace[2 * rank + 1] = record.y;
#else
  workspace[rank] = record;
#endif
}

Record sorted_at(u32 rank) {
#if WIDE_RECORDS
  return make64(workspace[2 * rank], workspace[2 * rank + 1]);
#else
  return workspace[rank];
#endif
}

u32 counts_between(u32 first, u32 end) {
  u32 sum = 0;
  for (u32 tile = first; tile < end; tile++) sum += atomic_get(&tile_counts[tile]);
  return sum;
}

void find_tile_starts() {
  for (u32 stretch = thread_index; stretch < tiles / STRETCH; stretch += THREADS)
    stretch_counts[stretch] = counts_between(stretch * STRETCH, (stretch + 1) * STRETCH);
  sync_group();
  for (u32 tile = thread_index; tile <= tiles; tile += THREADS) {
    u32 start = counts_between(tile - tile % STRETCH, tile);
    for (u32 stretch = 0; stretch < tile / STRETCH; stretch++) start += stretch_counts[stretch];
    tile_starts[tile] = start;
    starts[tile * batches + group_index] = start;
  }
  sync_group();
}

void begin_sort() {
  for (u32 tile = thread_index; tile < tiles; tile += THREADS) atomic_put(&tile_counts[tile], 0);
  sync_group();
}

u32 take_place(u32 tile) { return (tile << 16) | atomic_add(&tile_counts[tile], 1); }

void finish_sort(Summary summary) {
  publish_summary(summary);
  find_tile_starts();
#pragma unroll
  for (u32 k = 0; k < PER_THREAD; k++) {
    if (places[k] != LEFT_OUT)
      put_sorted(tile_starts[places[k] >> 16] + (places[k] & 0xFFFF), own_records[k]);
  }
  sync_group();
  const u32 filled = tile_starts[tiles];
#pragma unroll
  for (u32 k = 0; k < PER_THREAD; k++) {
    const u32 rank = k * THREADS + thread_index;
    if (rank < filled) records[group_index * BATCH + rank] = sorted_at(rank);
  }
}
