// A stage of any radices and any frames, with its lines in place in shared memory.
#if JIT
// clang-format off
#include "math/complex.cl"
#include "math/butterflies.cl"
#include "ops/dsp/framing.cl"
#include "ops/dsp/marks.cl"
#include "ops/dsp/fft/stage_shape.cl"
#include "ops/dsp/fft/arguments.cl"
#include "ops/dsp/fft/tile_lines.cl"
#include "ops/dsp/fft/tile_passes.cl"
#include "ops/dsp/fft/tile_edges.cl"
// clang-format on
#endif

// Takes the points of a second transform's first butterfly: bins of the first, times the spectrum. `count` is
// a constant, and at least the radix.
PORTABLE void multiply_bins(Spot spot, u32 count) {
  const u32 first = spectrum_start_of(spot.line) + spot.index;
  UNROLL
  for (u32 j = 0; j < 16; j++) {
    if (j < count) {
      const u32 further = select(min(j, stage.parts - 1), j, count == 16) * stage.part_length;
      const u32 place = spot.line * stage.footprint + schedule[displaced(spot.index, further)];
      v[j] = exchanged(times(tile[place], spectrum[displaced(first, further)]));
    }
  }
}

// Goes on to the second transform of whole lines, and does its first pass if the radix is 16. Any other is at
// most 8. A thread has one butterfly. Unless `is_due`, it just passes the barriers.
PORTABLE void multiply_and_turn(bool is_due) {
  const Walk walk = walk_of(stage.part_length, stage.part_reciprocal, false);
  const Spot spot = spot_of(walk, thread_index);
  const bool is_busy = is_due && thread_index < walk.items;
  // Else what `v` held before would count as needed, and take half the registers of every pass.
  UNROLL
  for (u32 j = 0; j < 16; j++) v[j] = complex_zero();
  if (is_busy && stage.parts == 16) multiply_bins(spot, 16);
  if (is_busy && stage.parts != 16) multiply_bins(spot, 8);
  sync_group();
  if (is_busy && stage.parts == 16) first_butterfly(spot);
  if (is_busy && stage.parts != 16)
    keep_points(min(stage.parts, 8), spot.line * stage.footprint + spot.index, stage.part_pitch);
  sync_group();
}

PORTABLE void transform_in_shared() {
  if (thread_index < stage.group_lines) describe_line(thread_index);
  sync_group();
  if (stage.reads != READS_DIRECTLY) load_tile();
  for (u32 turn = 0; turn < turns; turn++) {
#if JIT
    multiply_and_turn(turn > 0);
#else
    if (turn > 0) {
      multiply_and_turn(true);
    } else if (stage.reads != READS_DIRECTLY) {
      sync_group();
    }
#endif
    const bool has_begun = (turn == 0 && stage.reads == READS_HALVES) || (turn > 0 && stage.parts == 16);
    run_passes(select(0, 1, has_begun), stage.reads == READS_DIRECTLY && turn == 0,
               stage.writes_directly != 0 && turn + 1 == turns);
  }
  if (stage.writes_directly == 0) store_tile();
}
