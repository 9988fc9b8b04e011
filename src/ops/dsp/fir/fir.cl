// The direct filters of a GPU: a thread to an output, or for plain convolutions a tile to a group.
#if JIT
// clang-format off
#include "math/complex.cl"
#include "ops/dsp/fir/fir_shape.cl"
#include "ops/dsp/fir/exact.cl"
// clang-format on
#endif

PARAMETER(u32, outputs);
// The samples under a tile and SEGMENT taps; later the tile's outputs.
SHARED(real, samples_at_hand, THREADS* PER_THREAD + SEGMENT);
SHARED(real, taps_at_hand, SEGMENT);
PRIVATE(real, sums, PER_THREAD);
PRIVATE(real, nearby, 30);

PORTABLE void filter_each() {
  const u32 index = group_index * THREADS + thread_index;
  if (index >= outputs) return;
  const u32 output = index / fir.out_parts;
  destination[index] = exact_output(output / fir.out_length, output % fir.out_length, index % fir.out_parts);
}

// Up to 16 taps, from `first` on. The oldest sample that they meet is at `oldest`.
PORTABLE void add_taps(u32 oldest, u32 first, u32 count) {
  UNROLL
  for (u32 i = 0; i < 30; i++) nearby[i] = samples_at_hand[oldest + i];
  UNROLL
  for (u32 j = 0; j < 16; j++) {
    if (j < count) {
      const real tap = taps_at_hand[first + j];
      UNROLL
      for (u32 i = 0; i < PER_THREAD; i++) sums[i] = fma(tap, nearby[15 - j + i], sums[i]);
    }
  }
}

PORTABLE real sample_or_zero(u32 start, u32 position) {
  if (position >= fir.signal_length) return literal(0.0);
  return signal[start + position * fir.signal_parts];
}

// `start` is the index of the row's first sample, and `oldest` the position of the first that is needed.
PORTABLE void fetch_samples(u32 start, u32 oldest, u32 reach) {
  const u32 mine = oldest + thread_index;
  if (fir.signal_parts == 1 && oldest < fir.signal_length &&
      oldest + THREADS * PER_THREAD <= fir.signal_length) {
    UNROLL
    for (u32 i = 0; i < PER_THREAD; i++) nearby[i] = signal[displaced(start + mine, i * THREADS)];
  } else {
    UNROLL
    for (u32 i = 0; i < PER_THREAD; i++) nearby[i] = sample_or_zero(start, mine + i * THREADS);
  }
  for (u32 i = THREADS * PER_THREAD + thread_index; i < THREADS * PER_THREAD + reach; i += THREADS)
    samples_at_hand[i] = sample_or_zero(start, oldest + i);
  UNROLL
  for (u32 i = 0; i < PER_THREAD; i++) samples_at_hand[thread_index + i * THREADS] = nearby[i];
}

PORTABLE void add_segment(u32 row, u32 part, u32 tap_part, u32 newest, u32 first_tap, u32 count) {
  const u32 reach = (count + 15) / 16 * 16;
  fetch_samples(row * fir.signal_length * fir.signal_parts + (part ^ tap_part),
                newest + 1 - first_tap - reach, reach);
  for (u32 j = thread_index; j < count; j += THREADS) {
    real tap = taps[(row * fir.tap_pitch + first_tap + j) * fir.tap_parts + tap_part];
    if (tap_part > part) tap = -tap;
    taps_at_hand[j] = tap;
  }
  sync_group();
  const u32 mine = thread_index * PER_THREAD + reach - 16;
  for (u32 j = 0; j + 16 <= count; j += 16) add_taps(mine - j, j, 16);
  if (count < reach) add_taps(thread_index * PER_THREAD, reach - 16, count % 16);
  sync_group();
}

PORTABLE void filter_tiles() {
  const u32 tile = THREADS * PER_THREAD;
  const u32 tiles = (fir.out_length + tile - 1) / tile;
  const u32 part = group_index % fir.out_parts;
  const u32 row = group_index / fir.out_parts / tiles;
  const u32 first = group_index / fir.out_parts % tiles * tile;
  const u32 newest = fir.first_sample + first;
  const u32 first_tap = max(newest + 1, fir.signal_length) - fir.signal_length;
  const u32 end_tap = min(fir.tap_count, newest + tile);
  // A real signal meets only the taps' part that the output is of.
  const u32 first_part = select(0, part, fir.signal_parts == 1);
  const u32 end_part = select(fir.tap_parts, part + 1, fir.signal_parts == 1);
  UNROLL
  for (u32 i = 0; i < PER_THREAD; i++) sums[i] = literal(0.0);
  for (u32 tap_part = first_part; tap_part < end_part; tap_part++) {
    for (u32 tap = first_tap; tap < end_tap; tap += SEGMENT)
      add_segment(row, part, tap_part, newest, tap, min(SEGMENT, end_tap - tap));
  }
  UNROLL
  for (u32 i = 0; i < PER_THREAD; i++)
    samples_at_hand[thread_index * PER_THREAD + i] = sums[i] + literal(0.0);
  sync_group();

  const bool is_inside = newest + 1 >= fir.tap_count && newest + tile <= fir.signal_length;
  const u32 start = row * fir.out_length + first;
  if (is_inside && first + tile <= fir.out_length && fir.out_parts == 1) {
    UNROLL
    for (u32 i = 0; i < PER_THREAD; i++)
      destination[displaced(start + thread_index, i * THREADS)] = samples_at_hand[thread_index + i * THREADS];
    return;
  }
  for (u32 i = thread_index; i < min(tile, fir.out_length - first); i += THREADS) {
    real sum = samples_at_hand[i];
    if (is_nan(sum) && !is_inside) sum = exact_output(row, first + i, part);
    destination[(start + i) * fir.out_parts + part] = sum;
  }
}
