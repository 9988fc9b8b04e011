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
#include "ops/dsp/fft/tile_edges.cl"
// clang-format on
#endif

// The schedule goes on with a row of six for each pass: its radix, the stride of its points in the tile, the
// length of the blocks that it leaves, where the list of its butterflies starts, their number and its
// reciprocal. An entry of such a list has the place of the butterfly's first point, and above that the
// point's index in its block. The last pass's list is in the order of the bins.
typedef struct {
  Walk walk;
  u32 count;
  u32 list;
  u32 stride;
  u32 table;
  // Between the twiddles of two outputs; 1 in a transform's last pass, which has none.
  u32 row;
  bool reads_memory;
  bool writes_memory;
} PassPlan;

PORTABLE void one_pass(u32 radix, u32 twiddle, u32 row) {
  if (radix == 16) dft16();
  if (radix == 8) dft8(0, 1);
  if (radix == 4) dft4(0, 1);
  if (radix == 2) dft2(0, 1);
  if (radix % 2 == 1) dft_prime(radix);
  if (row > 1) {
    UNROLL
    for (u32 k = 1; k < 16; k++) {
      if (k < radix) v[k] = times(v[k], twiddles[twiddle + (k - 1) * row]);
    }
  }
}

#if !JIT || MERGES_PASSES
PRIVATE(Complex, held, 16);

// Two small passes without a trip through the tile between them. Their points, bins and twiddles lie like
// those of one pass whose radix is the product.
PORTABLE void two_passes(u32 outer, u32 inner, u32 twiddle, u32 row) {
  UNROLL
  for (u32 j = 0; j < 15; j++) held[j] = v[j];
  UNROLL
  for (u32 column = 0; column < 3; column++) {
    if (column < inner) {
      UNROLL
      for (u32 j = 0; j < 7; j++) {
        if (j < outer) v[j] = held[j * inner + column];
      }
      if (outer == 4) dft4(0, 1);
      if (outer != 4) dft_prime(outer);
      held[column] = v[0];
      UNROLL
      for (u32 k = 1; k < 7; k++) {
        if (k < outer)
          held[k * inner + column] = times(v[k], twiddles[twiddle + ((k - 1) * inner + column) * row]);
      }
    }
  }
  UNROLL
  for (u32 block = 0; block < 7; block++) {
    if (block < outer) {
      UNROLL
      for (u32 j = 0; j < 3; j++) {
        if (j < inner) v[j] = held[block * inner + j];
      }
      if (inner == 2) dft2(0, 1);
      if (inner == 3) dft_prime(3);
      UNROLL
      for (u32 k = 0; k < 3; k++) {
        if (k < inner) held[block * inner + k] = v[k];
      }
    }
  }
  UNROLL
  for (u32 k = 0; k < 15; k++) {
    if (k < outer * inner) v[k] = held[k % outer * inner + k / outer];
  }
  if (row > 1) {
    UNROLL
    for (u32 k = 3; k < 15; k++) {
      if (k >= outer && k < outer * inner)
        v[k] = times(v[k], twiddles[twiddle + ((outer - 1) * inner + k / outer - 1) * row]);
    }
  }
}
#endif

PORTABLE void take_points(u32 radix, PassPlan plan, Spot spot, u32 place) {
  if (plan.reads_memory) {
    const LineEnd line = source_of(spot.line);
    const u32 apart = stage.stride * stage.rest * input.step;
    const u32 first = line.index + line.first * input.step + spot.index * apart;
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      if (j < radix) v[j] = oriented(source_pairs[first + j * plan.count * apart], input);
    }
  } else {
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      if (j < radix) v[j] = tile[place + j * plan.stride];
    }
  }
}

PORTABLE void give_points(u32 radix, PassPlan plan, Spot spot, u32 place) {
  if (plan.writes_memory) {
    const LineEnd line = destination_of(spot.line);
    const u32 apart = stage.stride * output.step;
    const u32 first = line.index + line.first * output.step + spot.index * apart;
    UNROLL
    for (u32 k = 0; k < 16; k++) {
      if (k < radix)
        destination_pairs[first + k * plan.count * apart] = scaled(oriented(v[k], output), scale);
    }
  } else {
    UNROLL
    for (u32 k = 0; k < 16; k++) {
      if (k < radix) tile[place + k * plan.stride] = v[k];
    }
  }
}

// Each call has constant radices, which keeps the points in registers. `inner` is 1 for a single pass.
PORTABLE void run_butterflies(u32 outer, u32 inner, PassPlan plan) {
  for (u32 item = thread_index; item < plan.walk.items; item += THREADS) {
    const Spot spot = spot_of(plan.walk, item);
    const u32 entry = schedule[plan.list + spot.index];
    const u32 place = spot.line * stage.footprint + (entry & 0xFFFF);
    const u32 twiddle = plan.table + (entry >> 16) * stage.rest + twiddle_offset_of(spot.line);
    if (source_of(spot.line).first != ABSENT) {
      take_points(outer * inner, plan, spot, place);
      if (inner == 1) one_pass(outer, twiddle, plan.row);
#if !JIT || MERGES_PASSES
      if (inner != 1) two_passes(outer, inner, twiddle, plan.row);
#endif
      give_points(outer * inner, plan, spot, place);
    }
  }
}

PORTABLE void run_pass(u32 radix, PassPlan plan) {
  if (radix == 16) run_butterflies(16, 1, plan);
  if (radix == 11) run_butterflies(11, 1, plan);
  if (radix == 8) run_butterflies(8, 1, plan);
  if (radix == 7) run_butterflies(7, 1, plan);
  if (radix == 5) run_butterflies(5, 1, plan);
  if (radix == 4) run_butterflies(4, 1, plan);
  if (radix == 3) run_butterflies(3, 1, plan);
  if (radix == 2) run_butterflies(2, 1, plan);
#if !JIT || MERGES_PASSES
  if (radix == 15) run_butterflies(5, 3, plan);
  if (radix == 14) run_butterflies(7, 2, plan);
  if (radix == 12) run_butterflies(4, 3, plan);
  if (radix == 10) run_butterflies(5, 2, plan);
  if (radix == 9) run_butterflies(3, 3, plan);
  if (radix == 6) run_butterflies(3, 2, plan);
#endif
}

PORTABLE void run_passes(bool reads_memory, bool writes_memory) {
  u32 table = stage.twiddles;
  for (u32 turn = 0; turn < stage.passes; turn++) {
    const u32 entry = stage.length + 6 * turn;
    const u32 radix = schedule[entry];
    PassPlan plan;
    plan.stride = schedule[entry + 1];
    plan.row = schedule[entry + 2] * stage.rest;
    plan.list = schedule[entry + 3];
    plan.count = schedule[entry + 4];
    plan.table = table;
    plan.reads_memory = reads_memory && turn == 0;
    plan.writes_memory = writes_memory && turn + 1 == stage.passes;
    // Sixteen lines lie in different banks, and share their twiddles.
    plan.walk.across = input.order == ORDER_ACROSS || (stage.group_lines >= 16 && !plan.reads_memory);
    if (plan.writes_memory) plan.walk.across = output.order == ORDER_ACROSS;
    plan.walk.items = stage.group_lines * plan.count;
    plan.walk.divisor = select(plan.count, stage.group_lines, plan.walk.across);
    plan.walk.reciprocal = select(schedule[entry + 5], stage.lines_reciprocal, plan.walk.across);
    run_pass(radix, plan);
    table += (radix - 1) * plan.row;
    sync_group();
  }
}

// Threads that have run out of items repeat the last, and keep nothing of it.
PORTABLE Spot nearest_spot(Walk walk, u32 item) { return spot_of(walk, min(item, walk.items - 1)); }

// Multiplies the bins of whole lines by the spectrum, and puts them where a second transform starts. A thread
// has at most 16. Before the first transform there are no `lines`, and threads just pass the barriers.
PORTABLE void multiply_and_turn(u32 lines) {
  const Walk walk = walk_of(lines, stage.length, false);
  if (lines > 0) {
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      const Spot spot = nearest_spot(walk, thread_index + j * THREADS);
      v[j] = exchanged(
          times(tile[bin_place(spot.line, spot.index)], spectrum[spectrum_start_of(spot.line) + spot.index]));
    }
  }
  sync_group();
  if (lines > 0) {
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      const Spot spot = nearest_spot(walk, thread_index + j * THREADS);
      const u32 place = input_place(spot.line, spot.index);
      if (thread_index + j * THREADS < walk.items) tile[place] = v[j];
    }
  }
  sync_group();
}

PORTABLE void transform_in_shared() {
  if (thread_index < stage.group_lines) describe_line(thread_index);
  sync_group();
  if (stage.reads_directly == 0) load_tile();
  for (u32 turn = 0; turn < turns; turn++) {
    multiply_and_turn(turn * stage.group_lines);
    run_passes(stage.reads_directly != 0 && turn == 0, stage.writes_directly != 0 && turn + 1 == turns);
  }
  if (stage.writes_directly == 0) store_tile();
}
