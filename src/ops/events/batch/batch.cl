// The kernels of kernels.hpp. A record is the time's low word, and the pixel above the polarity.
#include "ops/events/axis.cl"
#include "ops/events/binning.cl"
#include "ops/events/cell_words.cl"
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
  Summary summary = empty_summary();
#pragma unroll
  for (u32 k = 0; k < PER_THREAD; k++) {
    const u32 pixel = loaded[k].y * width + loaded[k].x;
    own_records[k] = make64(loaded[k].t.x, 2 * pixel + u32(is_brighter(loaded[k])));
    places[k] = LEFT_OUT;
    if (k * THREADS + thread_index < piece.y) {
      summary = including(summary, loaded[k], k * THREADS + thread_index);
      if (is_on_sensor(loaded[k])) places[k] = take_place(pixel / (slab_pixels * slabs_per_tile));
    }
  }
  finish_sort(summary);
}

// Four to an ItemOrder, and to an ItemPlan.
BUFFER(Quad, orders);
BUFFER(Quad, plans);
// Each item's summary, whose last word counts rows back from ALL_ONES.
BUFFER(u32, findings);

// A group for each item.
void plan_items() {
  const u32 order = 4 * group_index;
  const Quad own = orders[order + 3];
  Summary summary = empty_summary();
  for (u32 piece = own.x + thread_index; piece < own.y; piece += THREADS) {
    const u32 word = piece * SUMMARY_WORDS;
    Summary part;
    part.earliest = make64(summaries[word], summaries[word + 1]);
    part.latest = make64(summaries[word + 2], summaries[word + 3]);
    part.off_sensor = summaries[word + 4];
    if (part.off_sensor != 0) part.off_sensor += ALL_ONES - (piece - own.x + 1) * BATCH;
    summary = merged(summary, part);
  }
  merge_summaries(summary);
  for (u32 i = thread_index; i < SUMMARY_WORDS; i += THREADS)
    findings[group_index * SUMMARY_WORDS + i] = workspace[i];
  if (thread_index != 0) return;
  summary = shared_summary(0);
  const u64 oldest = summary.earliest ^ make64(ALL_ONES, ~SIGN);
  const u64 newest = summary.latest ^ make64(0, SIGN);
  const Quad ends = orders[order];
  const Quad lengths = orders[order + 1];
  const Quad flags = orders[order + 2];
  const Axis axis = axis_between(select(make64(ends.x, ends.y), oldest, flags.x != 0),
                                 select(make64(ends.z, ends.w), newest, flags.y != 0),
                                 make64(lengths.x, lengths.y), make64(lengths.z, lengths.w), flags.z != 0);
  const bool is_rendered =
      !axis.is_too_long && !signed_less64(axis.last, axis.first) && subtract64(newest, oldest).y == 0;
  plans[order] = make_quad(axis.first.x, axis.first.y, axis.last.x, axis.last.y);
  plans[order + 1] = make_quad(axis.origin.x, axis.origin.y, axis.span.x, axis.span.y);
  plans[order + 2] = make_quad(oldest.x, oldest.y, own.x, select(own.x, own.y, is_rendered));
  plans[order + 3] =
      make_quad(as_uint(1.0f / (f32(axis.span.y) * 4294967296.0f + f32(axis.span.x))), 0, 0, 0);
}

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
        give((shares.plane + next_plane()) * slab_pixels + pixel, shares.second);
      }
    }
  }
  sync_group();

  for (u32 cell = 4 * thread_index; cell < channels * slab_pixels; cell += 4 * THREADS) {
    const u32 pixel = first_pixel + cell % slab_pixels;
    if (pixel < pitch) write_four(((item * channels + cell / slab_pixels) * pitch + pixel) / 4, cell, whole);
  }
}
