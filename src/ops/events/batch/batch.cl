// The two kernels of kernels.hpp. A record is the time's low word, and the pixel above the polarity.
#include "ops/events/binning.cl"
#include "ops/events/sort.cl"

BUFFER(u64, times);
BUFFER(u16, xs);
BUFFER(u16, ys);
BUFFER(u8, polarities);
// Each piece's first row and its length. `count` is BATCH.
BUFFER(u64, pieces);
PARAMETER(u32, slab_pixels);
PARAMETER(u32, slabs_per_tile);
PRIVATE(Event, loaded, PER_THREAD);

void sort_pieces() {
  const u64 piece = pieces[group_index];
#pragma unroll
  for (u32 k = 0; k < PER_THREAD; k++) {
    const u32 row = piece.x + min(k * THREADS + thread_index, piece.y - 1);
    loaded[k].t = times[row];
    loaded[k].x = xs[row];
    loaded[k].y = ys[row];
    loaded[k].p = polarities[row];
  }
  begin_sort();
  Survey survey = empty_survey();
#pragma unroll
  for (u32 k = 0; k < PER_THREAD; k++) {
    const u32 pixel = loaded[k].y * width + loaded[k].x;
    own_records[k] = make64(loaded[k].t.x, 2 * pixel + u32(is_brighter(loaded[k])));
    places[k] = LEFT_OUT;
    if (k * THREADS + thread_index < piece.y) {
      survey = including(survey, loaded[k], k * THREADS + thread_index);
      if (is_on_sensor(loaded[k])) places[k] = take_place(pixel / (slab_pixels * slabs_per_tile));
    }
  }
  finish_sort(survey);
}

// Four to an ItemPlan.
BUFFER(Quad, plans);
#if HISTOGRAM
BUFFER(u32, output);
#else
BUFFER(Quad, output);
#endif
PARAMETER(u32, pitch);
PARAMETER(u32, lanes);
// The planes of low words, and from `high_words` on those of high words.
SHARED(atomic_u32, slab, SHARED_WORDS);
PARAMETER(u32, high_words);
PARAMETER(u32, slab_words);

void give(u32 cell, u64 amount) {
#if LATEST
  if (!is_zero64(amount)) atomic_max(&slab[cell], amount.x);
#elif HISTOGRAM
  // What passes the cutoff is taken back, so a half word holds the count.
  const u32 shift = cell % 2 * 16;
  if (is_zero64(amount)) return;
  if (((atomic_add(&slab[cell / 2], 1 << shift) >> shift) & 0xFFFF) >= cutoff)
    atomic_add(&slab[cell / 2], ALL_ONES << shift);
#else
  if (is_zero64(amount)) return;
  const u32 high = carried(atomic_add(&slab[cell], amount.x), amount);
  if (high != 0) atomic_add(&slab[high_words + cell], high);
#endif
}

u64 finished(u32 cell, u64 whole) {
  const u32 low = atomic_get(&slab[cell]);
#if VOXEL
  return finish_cell(cell_of(low, atomic_get(&slab[high_words + cell])), whole);
#elif MEAN
  return finish_cell(cell_of(low, atomic_get(&slab[high_words + cell])),
                     widen(atomic_get(&slab[cell + 2 * slab_pixels])));
#else
  return finish_cell(widen(low), whole);
#endif
}

void write_four(u32 four, u32 cell, u64 whole) {
#if HISTOGRAM
  const u32 pairs = atomic_get(&slab[cell / 2]);
  const u32 more = atomic_get(&slab[cell / 2 + 1]);
  output[four] = ((pairs | (pairs >> 8)) & 0xFFFF) | ((more | (more >> 8)) << 16);
#else
  const u64 a = finished(cell, whole);
  const u64 b = finished(cell + 1, whole);
  const u64 c = finished(cell + 2, whole);
  const u64 d = finished(cell + 3, whole);
  if (output_bytes == 4) {
    output[four] = make_quad(a.x, b.x, c.x, d.x);
  } else {
    output[2 * four] = make_quad(a.x, a.y, b.x, b.y);
    output[2 * four + 1] = make_quad(c.x, c.y, d.x, d.y);
  }
#endif
}

void render_slabs() {
  const u32 item = group_index / (tiles * slabs_per_tile);
  const u32 first_pixel = group_index % (tiles * slabs_per_tile) * slab_pixels;
  const u32 tile = first_pixel / (slab_pixels * slabs_per_tile);
  const Quad accepted = plans[4 * item];
  const Quad axis = plans[4 * item + 1];
  const Quad extent = plans[4 * item + 2];
  const f32 inverse = as_float(plans[4 * item + 3].x);
  const u64 earliest = make64(accepted.x, accepted.y);
  const u64 accepted_width = subtract64(make64(accepted.z, accepted.w), earliest);
  const u64 whole = make64(axis.z, axis.w);
  for (u32 word = thread_index; word < slab_words; word += THREADS) atomic_put(&slab[word], 0);
  sync_group();

  for (u32 piece = extent.z + thread_index / lanes; piece < extent.w; piece += THREADS / lanes) {
    const u32 end = starts[(tile + 1) * batches + piece];
    for (u32 i = starts[tile * batches + piece] + thread_index % lanes; i < end; i += lanes) {
      const u64 record = records[piece * BATCH + i];
      const u32 pixel = record.y / 2 - first_pixel;
      const u64 t = add64(make64(extent.x, extent.y), widen(record.x - extent.x));
      if (pixel < slab_pixels && !less64(accepted_width, subtract64(t, earliest))) {
        const Shares shares =
            shares_of(subtract64(t, make64(axis.x, axis.y)), record.y % 2 != 0, whole, inverse);
        give(shares.plane * slab_pixels + pixel, shares.first);
        give((shares.plane + NEXT_PLANE) * slab_pixels + pixel, shares.second);
      }
    }
  }
  sync_group();

  for (u32 cell = 4 * thread_index; cell < channels * slab_pixels; cell += 4 * THREADS) {
    const u32 pixel = first_pixel + cell % slab_pixels;
    if (pixel < pitch) write_four(((item * channels + cell / slab_pixels) * pitch + pixel) / 4, cell, whole);
  }
}
