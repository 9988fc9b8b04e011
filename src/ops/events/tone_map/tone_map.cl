// The CountHistogram and the Lookup of kernels.hpp.
#define SMALL_COUNTS 256

BUFFER(u64, counts);
PARAMETER(u32, items);
PARAMETER(u32, item_cells);
PARAMETER(u32, bands);
BUFFER(atomic_u32, frequencies);
BUFFER(Quad, list);
SHARED(atomic_u32, own_frequencies, SMALL_COUNTS);

void fill_histogram() {
  for (u32 i = thread_index; i < SMALL_COUNTS; i += THREADS) atomic_put(&own_frequencies[i], 0);
  sync_group();
  const u32 item = group_index / bands;
  const u32 first = item * item_cells + group_index % bands * BAND;
  for (u32 cell = first + thread_index; cell < min(first + BAND, (item + 1) * item_cells); cell += THREADS) {
    const u64 count = counts[cell];
    if (count.y != 0 || count.x >= SMALL_COUNTS) {
      const u32 place = atomic_add(&frequencies[items * SMALL_COUNTS], 1);
      list[place] = make_quad(count.x, count.y, item, 0);
      counts[cell] = make64(SMALL_COUNTS + place, 0);
    } else if (count.x != 0) {
      atomic_add(&own_frequencies[count.x], 1);
    }
  }
  sync_group();
  for (u32 i = thread_index; i < SMALL_COUNTS; i += THREADS) {
    const u32 frequency = atomic_get(&own_frequencies[i]);
    if (frequency != 0) atomic_add(&frequencies[item * SMALL_COUNTS + i], frequency);
  }
}

PARAMETER(u32, pixels);
PARAMETER(u32, channels);
BUFFER(u8, table);
BUFFER(u32, output);

u32 byte_at(u32 cell) {
  const u32 item = cell / pixels / channels;
  const u32 channel = cell / pixels % channels;
  const u32 first = item * item_cells + cell % pixels;
  if (channels == 3 && channel == 1) {
    const u32 nothing = table[item * SMALL_COUNTS];
    return select(nothing, 255 - nothing, (counts[first].x | counts[first + pixels].x) != 0);
  }
  const u32 code = counts[first + min(channel, 1) * pixels].x;
  return table[select(items - 1, item, code < SMALL_COUNTS) * SMALL_COUNTS + code];
}

void look_up() {
  const u32 index = group_index * THREADS + thread_index;
  const u32 cells = items * channels * pixels;
  if (4 * index >= cells) return;
  u32 word = 0;
#pragma unroll
  for (u32 j = 0; j < 4; j++) word |= byte_at(min(4 * index + j, cells - 1)) << (8 * j);
  output[index] = word;
}
