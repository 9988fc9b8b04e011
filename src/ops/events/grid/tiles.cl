// The method of cuda_tiles.cu: events are sorted, a batch at a time, by the tile of pixels that they fall
// on, and then each tile is summed in shared memory. Positions fit 32 bits.
//
// A record is, from the low bits up, the pixel within the tile, the polarity and the time offset. With
// WIDE_RECORDS the offset has a second word to itself.
#include "ops/events/grid/cells.cl"
#include "ops/events/sort.cl"

// The columns, four events to a load. `count` is a multiple of 4.
BUFFER(Quad, time_pairs);
BUFFER(u64, x_fours);
BUFFER(u64, y_fours);
BUFFER(u32, polarity_fours);

PARAMETER(u32, tile_bits);
PRIVATE(Event, loaded, 4);

Record record_of(Event event, u32 pixel) {
  const u32 where_and_sign = (pixel & ((1 << tile_bits) - 1)) | (u32(is_brighter(event)) << tile_bits);
#if WIDE_RECORDS
  return make64(where_and_sign, event.t.x - origin.x);
#else
  return where_and_sign | ((event.t.x - origin.x) << (tile_bits + 1));
#endif
}

Event make_event(u32 t_low, u32 t_high, u32 x, u32 y, u32 p) {
  Event event;
  event.t = make64(t_low, t_high);
  event.x = x & 0xFFFF;
  event.y = y & 0xFFFF;
  event.p = p & 0xFF;
  return event;
}

void load_four(u32 four) {
  const Quad early = time_pairs[2 * four];
  const Quad late = time_pairs[2 * four + 1];
  const u64 x = x_fours[four];
  const u64 y = y_fours[four];
  const u32 p = polarity_fours[four];
  loaded[0] = make_event(early.x, early.y, x.x, y.x, p);
  loaded[1] = make_event(early.z, early.w, x.x >> 16, y.x >> 16, p >> 8);
  loaded[2] = make_event(late.x, late.y, x.y, y.y, p >> 16);
  loaded[3] = make_event(late.z, late.w, x.y >> 16, y.y >> 16, p >> 24);
}

void sort_by_tile() {
  begin_sort();
  Summary summary = empty_summary();
  // Counted times are summarised in 32 bits, from the first accepted. Plain counts use no summary of times.
  u32 soonest = ALL_ONES;
  u32 latest = 0;
#pragma unroll
  for (u32 turn = 0; turn < TURNS; turn++) {
    const u32 four = (group_index * TURNS + turn) * THREADS + thread_index;
    load_four(min(four, count / 4 - 1));
#pragma unroll
    for (u32 j = 0; j < 4; j++) {
      const u32 pixel = loaded[j].y * width + loaded[j].x;
      own_records[4 * turn + j] = record_of(loaded[j], pixel);
      u32 place = LEFT_OUT;
      if (four < count / 4) {
        if (is_on_sensor(loaded[j]) && is_in_time(loaded[j])) {
          soonest = min(soonest, loaded[j].t.x - accepted_first.x);
          latest = max(latest, loaded[j].t.x - accepted_first.x);
          place = take_place(pixel >> tile_bits);
        } else {
          summary = including(summary, loaded[j], 4 * four + j);
        }
      }
      places[4 * turn + j] = place;
    }
  }
  if (soonest <= latest)
    summary =
        including_times(summary, add64(accepted_first, widen(soonest)), add64(accepted_first, widen(latest)));
  finish_sort(summary);
}

// A team of LANES threads takes one batch's records at a time. They share nothing but the addresses.
#define IN_FLIGHT 4
PARAMETER(u32, slices);
// 2^23 / span, in units of 2^coarse_bits and rounded down: it gives the right bin or the one before.
PARAMETER(u32, coarse_bits);
PARAMETER(u32, coarse_inverse);
SHARED(atomic_u32, tile_cells, TILE_CELLS);
PRIVATE(Record, fetched, IN_FLIGHT);

u32 grid_cell(u32 cell) {
  return (cell >> tile_bits) * width * height + ((group_index % tiles) << tile_bits) +
         (cell & ((1 << tile_bits) - 1));
}

// A hot pixel wraps its 32 bits, and what it loses goes straight to the grid.
void keep_wraps(u32 cell, u32 before, u32 amount) {
  const u32 lost = wraps(before, amount);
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
  const bool is_on = (where_and_sign & (1 << tile_bits)) != 0;
#if COUNT
  // A launch has too few events to wrap a count.
  atomic_add(&tile_cells[(plane_of(is_on) << tile_bits) + pixel], 1);
#else
  const u32 estimate = ((scaled >> coarse_bits) * coarse_inverse) >> 23;
  const u32 bin = estimate + u32(scaled - estimate * span.x >= span.x);
  const Shares shares = voxel_shares(bin, widen(scaled - bin * span.x), is_on, span);
  const u32 first = shares.first.x;
  const u32 second = shares.second.x;
  // Past the last channel, zero is added to the last.
  const u32 first_cell_of_tile = (min(shares.plane, channels - 1) << tile_bits) + pixel;
  const u32 second_cell_of_tile = (min(shares.plane + 1, channels - 1) << tile_bits) + pixel;
  const u32 first_before = atomic_add(&tile_cells[first_cell_of_tile], first);
  const u32 second_before = atomic_add(&tile_cells[second_cell_of_tile], second);
  if ((wrap_flag(first_before, first) | wrap_flag(second_before, second)) >= SIGN) {
    keep_wraps(first_cell_of_tile, first_before, first);
    keep_wraps(second_cell_of_tile, second_before, second);
  }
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
