// A thread filters one block of samples, or without outputs takes its sums with a basis. Its group moves TILE
// samples of each block through shared memory.
#if JIT
// clang-format off
#include "math/complex.cl"
#include "ops/dsp/iir/iir_shape.cl"
#include "ops/dsp/iir/cascade.cl"
// clang-format on
#endif

PARAMETER(Iir, job);
// Those of cascade.cl, or the basis.
BUFFER(real, coefficients);
BUFFER(real, signal);
BUFFER(real, starts);
BUFFER(real, destination);
BUFFER(real, ends);
// The odd pitch keeps a warp's blocks in different banks.
SHARED(real, tile, THREADS*(TILE + 1));
SHARED(u32, firsts, THREADS);
SHARED(u32, counts, THREADS);
PRIVATE(real, fetched, TILE);
#define STORED 8
#define NOWHERE 0xFFFFFFFF
PRIVATE(real, results, STORED);
PRIVATE(u32, places, STORED);

PORTABLE void fetch_tile(u32 done) {
  UNROLL
  for (u32 i = 0; i < TILE; i++) {
    const u32 row = (i * THREADS + thread_index) / TILE;
    const u32 place = done + (i * THREADS + thread_index) % TILE;
    fetched[i] = literal(0.0);
    if (place < counts[row]) fetched[i] = signal[firsts[row] + place];
  }
}

// All is read before anything is stored, so that no store waits for its own reads.
PORTABLE void store_tile(u32 done) {
  UNROLL
  for (u32 first = 0; first < TILE; first += STORED) {
    UNROLL
    for (u32 i = 0; i < STORED; i++) {
      const u32 row = ((first + i) * THREADS + thread_index) / TILE;
      const u32 column = ((first + i) * THREADS + thread_index) % TILE;
      results[i] = tile[row * (TILE + 1) + column];
      places[i] = select(NOWHERE, firsts[row] + done + column, done + column < counts[row]);
    }
    UNROLL
    for (u32 i = 0; i < STORED; i++) {
      if (places[i] != NOWHERE) destination[places[i]] = results[i];
    }
  }
}

PORTABLE void filter_sample(u32 i) {
  const u32 place = thread_index * (TILE + 1) + i;
  tile[place] = filtered(tile[place]);
}

PORTABLE void project_sample(u32 done, u32 i) {
  const real sample = tile[thread_index * (TILE + 1) + i];
  UNROLL
  for (u32 k = 0; k < SECTIONS * ORDER; k++)
    delays[k] =
        fma(coefficients[displaced(done * SECTIONS * ORDER, i * SECTIONS * ORDER + k)], sample, delays[k]);
}

PORTABLE void take_tile(u32 done, u32 count) {
#ifdef __CUDACC__
  // Few warps share a multiprocessor, so each must have its own loads under way while it computes.
  if (count == TILE && job.has_outputs != 0) {
    UNROLL
    for (u32 i = 0; i < TILE; i++) filter_sample(i);
    return;
  }
  if (count == TILE) {
    UNROLL
    for (u32 i = 0; i < TILE; i++) project_sample(done, i);
    return;
  }
#endif
  if (job.has_outputs != 0) {
    for (u32 i = 0; i < count; i++) filter_sample(i);
    return;
  }
  for (u32 i = 0; i < count; i++) project_sample(done, i);
}

PORTABLE void run_blocks() {
  const u32 block = group_index * THREADS + thread_index;
  const u32 line = block / job.parts;
  const u32 first = block % job.parts * BLOCK;
  const u32 count = select(0, min(BLOCK, job.length - first), line < job.lines);
  firsts[thread_index] = line * job.length + first;
  counts[thread_index] = count;
  UNROLL
  for (u32 k = 0; k < SECTIONS * (2 * ORDER + 1); k++) weights[k] = coefficients[k];
  UNROLL
  for (u32 k = 0; k < SECTIONS * ORDER; k++) {
    delays[k] = literal(0.0);
    if (count > 0 && job.start_pitch > 0)
      delays[k] = starts[(line * job.start_pitch + block % job.parts) * 2 * SECTIONS * ORDER + k];
  }
  sync_group();
  fetch_tile(0);
  for (u32 done = 0; done < min(BLOCK, job.length); done += TILE) {
    UNROLL
    for (u32 i = 0; i < TILE; i++) {
      const u32 place = i * THREADS + thread_index;
      tile[place + place / TILE] = fetched[i];
    }
    sync_group();
    // The next tile is under way while this one is filtered.
    fetch_tile(done + TILE);
    take_tile(done, min(TILE, max(count, done) - done));
    sync_group();
    if (job.has_outputs != 0) store_tile(done);
    sync_group();
  }
  if (count == 0) return;
  UNROLL
  for (u32 k = 0; k < SECTIONS * ORDER; k++) {
    ends[block * 2 * SECTIONS * ORDER + k] = delays[k];
    ends[(block * 2 + 1) * SECTIONS * ORDER + k] = literal(0.0);
  }
}
