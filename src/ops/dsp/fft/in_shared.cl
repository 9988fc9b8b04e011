// A stage of any radices, with its lines in place in shared memory. PLAIN lines skip load() and store(),
// which take their time for 16 points whatever the radix.
#if JIT
// clang-format off
#include "math/complex.cl"
#include "math/butterflies.cl"
#include "ops/dsp/framing.cl"
#include "ops/dsp/marks.cl"
#include "ops/dsp/fft/stage_shape.cl"
#include "ops/dsp/fft/lines.cl"
// clang-format on
#endif

// A row of four for each pass: its radix, the stride of its points in the tile, the length of the blocks
// that it leaves, and where the list of its butterflies starts. An entry of such a list has the place of
// the butterfly's first point, and above that the point's index in its block. The last pass's list is in the
// order of the bins.
BUFFER(u32, schedule);

typedef struct {
  u32 place;
  u32 stride;
  u32 twiddle;
  // Between the twiddles of two outputs; 1 in a transform's last pass, which has none.
  u32 row;
  bool reads_tile;
  bool writes_tile;
  u32 source_index;
  u32 source_jump;
  u32 destination_index;
  u32 destination_jump;
} Butterfly;

PORTABLE Complex oriented(Complex z, Framing framing) {
  if (framing.exchanged != 0) return exchanged(z);
  return z;
}

PORTABLE void run_butterfly(u32 radix, Butterfly butterfly) {
  if (butterfly.reads_tile) {
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      if (j < radix) v[j] = tile[butterfly.place + j * butterfly.stride];
    }
  }
  if (PLAIN != 0 && !butterfly.reads_tile) {
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      if (j < radix) v[j] = oriented(source_pairs[butterfly.source_index + j * butterfly.source_jump], input);
    }
  }
  if (radix == 16) dft16();
  if (radix == 8) dft8(0, 1);
  if (radix == 4) dft4(0, 1);
  if (radix == 2) dft2(0, 1);
  if (radix % 2 == 1) dft_prime(radix);
  if (butterfly.row > 1) {
    UNROLL
    for (u32 k = 1; k < 16; k++) {
      if (k < radix) v[k] = times(v[k], twiddles[butterfly.twiddle + (k - 1) * butterfly.row]);
    }
  }
  if (butterfly.writes_tile) {
    UNROLL
    for (u32 k = 0; k < 16; k++) {
      if (k < radix) tile[butterfly.place + k * butterfly.stride] = v[k];
    }
  }
  if (PLAIN != 0 && !butterfly.writes_tile) {
    UNROLL
    for (u32 k = 0; k < 16; k++) {
      if (k < radix)
        destination_pairs[butterfly.destination_index + k * butterfly.destination_jump] =
            scaled(oriented(v[k], output), scale);
    }
  }
}

// Each call has a constant radix, which keeps the points in registers.
PORTABLE void run_any_butterfly(u32 radix, Butterfly butterfly) {
  if (radix == 16) {
    run_butterfly(16, butterfly);
  } else if (radix == 5) {
    run_butterfly(5, butterfly);
  } else if (radix == 3) {
    run_butterfly(3, butterfly);
  } else if (radix == 8) {
    run_butterfly(8, butterfly);
  } else if (radix == 4) {
    run_butterfly(4, butterfly);
  } else if (radix == 2) {
    run_butterfly(2, butterfly);
  } else if (radix == 7) {
    run_butterfly(7, butterfly);
  } else if (radix == 11) {
    run_butterfly(11, butterfly);
  }
}

PORTABLE void run_pass(u32 turn, u32 table) {
  const bool is_last = turn + 1 == stage.passes;
  const Share share = share_of(stage.group_lines, stage.lanes, select(spacing(), stride(), is_last) > 1);
  const u32 radix = schedule[4 * turn];
  const u32 list = schedule[4 * turn + 3];
  const u32 count = stage.length / radix;
  Butterfly butterfly;
  butterfly.stride = schedule[4 * turn + 1];
  butterfly.row = schedule[4 * turn + 2] * rest();
  butterfly.reads_tile = turn > 0;
  butterfly.writes_tile = !is_last;
  butterfly.source_jump = count * spacing();
  butterfly.destination_jump = count * stride();
  for (u32 i = share.lane; i < count && share.exists; i += stage.lanes) {
    const u32 entry = schedule[list + i];
    butterfly.place = share.in_group * stage.footprint + (entry & 0xFFFF);
    butterfly.twiddle = table + (entry >> 16) * rest() + share.offset;
    butterfly.source_index = (input.first_line + share.transform) * input.pitch + input_index(share, i);
    butterfly.destination_index =
        (output.first_line + share.transform) * output.pitch + output_index(share, i);
    if (PLAIN == 0 && turn == 0) load(share, i, count, radix);
    run_any_butterfly(radix, butterfly);
    if (PLAIN == 0 && is_last) store(share, i, count, radix);
  }
}

PORTABLE void transform_in_shared() {
  has_turned[0] = false;
  u32 table = stage.twiddles;
  for (u32 turn = 0; turn < stage.passes; turn++) {
    run_pass(turn, table);
    table += (schedule[4 * turn] - 1) * schedule[4 * turn + 2] * rest();
    sync_group();
  }
}
