// The method of cuda_tiles.cu: events are sorted, a batch at a time, by the tile of pixels that they fall
// on, and then each tile is summed in shared memory. Positions fit 32 bits.
//
// A record is, from the low bits up, the pixel within the tile, the polarity and the time offset. With
// WIDE_RECORDS the offset has a second word to itself.
#include "ops/events/grid/events.cl"

#if WIDE_RECORDS
#define Record u64
#else
#define Record u32
#endif
#define BATCH (THREADS * PER_THREAD)
#define LEFT_OUT ALL_ONES
#define STRETCH 16

BUFFER(Record, records);
// Of shape (tiles + 1, batches): where each tile's records start in each batch.
BUFFER(u32, starts);
PARAMETER(u32, tile_bits);
PARAMETER(u32, tiles);
PARAMETER(u32, batches);

SHARED(atomic_u32, tile_counts, MOST_TILES + 1);
SHARED(u32, stretch_counts, MOST_TILES / STRETCH + 1);
SHARED(u32, tile_starts, MOST_TILES + 1);
PRIVATE(Event, loaded, 4);
PRIVATE(Record, own_records, PER_THREAD);
// The tile, above the record's rank within it.
PRIVATE(u32, places, PER_THREAD);

Record record_of(Event event, u32 pixel) {
  const u32 where_and_sign = (pixel & ((1 << tile_bits) - 1)) | (u32(event.p != 0) << tile_bits);
#if WIDE_RECORDS
  return make64(where_and_sign, event.t.x - origin.x);
#else
  return where_and_sign | ((event.t.x - origin.x) << (tile_bits + 1));
#endif
}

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

void sort_by_tile() {
  for (u32 tile = thread_index; tile < tiles; tile += THREADS) atomic_put(&tile_counts[tile], 0);
  sync_group();
  const u32 first_row = group_index * BATCH + thread_index;
  Survey survey = empty_survey();
#pragma unroll
  for (u32 turn = 0; turn < TURNS; turn++) {
#pragma unroll
    for (u32 j = 0; j < 4; j++) loaded[j] = load_event(min(first_row + (4 * turn + j) * THREADS, count - 1));
#pragma unroll
    for (u32 j = 0; j < 4; j++) {
      const u32 k = 4 * turn + j;
      const u32 row = first_row + k * THREADS;
      const u32 pixel = loaded[j].y * width + loaded[j].x;
      // Rows past the end repeat the last, which changes no survey.
      survey = including(survey, loaded[j], min(row, count - 1));
      own_records[k] = record_of(loaded[j], pixel);
      places[k] = LEFT_OUT;
      if (row < count && is_counted(loaded[j]))
        places[k] = ((pixel >> tile_bits) << 16) | atomic_add(&tile_counts[pixel >> tile_bits], 1);
    }
  }
  publish_survey(survey);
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

// A team of LANES threads takes one batch's records at a time. They share nothing but the addresses.
#define IN_FLIGHT 4
PARAMETER(u32, slices);
SHARED(atomic_u32, tile_cells, TILE_CELLS);
PRIVATE(Record, fetched, IN_FLIGHT);

u32 grid_cell(u32 cell) {
  return (cell >> tile_bits) * width * height + ((group_index % tiles) << tile_bits) +
         (cell & ((1 << tile_bits) - 1));
}

// A hot pixel wraps its 32 bits, and what it loses goes straight to the grid.
void add_to_tile(u32 cell, u32 amount) {
  const u32 lost = wraps(atomic_add(&tile_cells[cell], amount), amount);
  if (lost != 0) atomic_add(&cells[2 * grid_cell(cell) + 1], lost);
}

void add_record(Record record) {
#if WIDE_RECORDS
  const u32 where_and_sign = record.x;
  const u32 scaled = record.y * steps;
#else
  const u32 where_and_sign = record;
  const u32 scaled = (record >> (tile_bits + 1)) * steps;
#endif
  const u32 pixel = where_and_sign & ((1 << tile_bits) - 1);
  const bool is_on = ((where_and_sign >> tile_bits) & 1) != 0;
#if COUNTS_ONLY
  add_to_tile((select(channels - 1, 0, is_on) << tile_bits) + pixel, 1);
#else
  // The factor makes the estimate right or one too low.
  const u32 estimate = u32(f32(scaled) * (inverse_span * 0.99999f));
  const bool is_low = scaled - estimate * span.x >= span.x;
  const u32 bin = estimate + u32(is_low);
  const u32 rest = scaled - bin * span.x;
  const u32 factor = select(ALL_ONES, 1, is_on);
  if (bin < channels) add_to_tile((bin << tile_bits) + pixel, (span.x - rest) * factor);
  if (bin + 1 < channels) add_to_tile(((bin + 1) << tile_bits) + pixel, rest * factor);
#endif
}

// Each group sums one tile over one slice of the batches.
void sum_tiles() {
  const u32 tile = group_index % tiles;
  const u32 slice = group_index / tiles;
  for (u32 cell = thread_index; cell < (channels << tile_bits); cell += THREADS)
    atomic_put(&tile_cells[cell], 0);
  sync_group();
  const u32 end_batch = batches * (slice + 1) / slices;
  for (u32 batch = batches * slice / slices + thread_index / LANES; batch < end_batch;
       batch += THREADS / LANES) {
    const u32 first = batch * BATCH + starts[tile * batches + batch];
    const u32 end = batch * BATCH + starts[(tile + 1) * batches + batch];
    for (u32 i = first + thread_index % LANES; i < end; i += IN_FLIGHT * LANES) {
#pragma unroll
      for (u32 j = 0; j < IN_FLIGHT; j++) fetched[j] = records[min(i + j * LANES, end - 1)];
#pragma unroll
      for (u32 j = 0; j < IN_FLIGHT; j++) {
        if (i + j * LANES < end) add_record(fetched[j]);
      }
    }
  }
  sync_group();
  for (u32 cell = thread_index; cell < (channels << tile_bits); cell += THREADS)
    add_to_grid(grid_cell(cell), widen_signed(atomic_get(&tile_cells[cell])));
}
