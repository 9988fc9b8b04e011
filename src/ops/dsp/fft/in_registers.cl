// A stage whose LENGTH is a power of two. Each of a line's LANES threads keeps 16 points, LANES apart, and
// between passes they trade them through shared memory. All radices are 16 but the last.
#if JIT
// clang-format off
#include "math/complex.cl"
#include "math/butterflies.cl"
#include "ops/dsp/framing.cl"
#include "ops/dsp/marks.cl"
#include "ops/dsp/fft/stage_shape.cl"
#include "ops/dsp/fft/arguments.cl"
#include "ops/dsp/fft/lines.cl"
// clang-format on
#endif

PORTABLE Share first_share() { return share_of(THREADS / LANES, LANES, spacing() > 1); }
PORTABLE Share last_share() { return share_of(THREADS / LANES, LANES, stride() > 1); }

PORTABLE u32 padded(u32 point) { return point + point / 16; }

PORTABLE u32 room_of(Share share) {
  return share.in_group * (17 * LANES + select(0, 1, WHOLE == 0 && spacing() > 1));
}

// A pass over `blocks` interleaved blocks, after which `taker` says which points this thread has.
PORTABLE void pass_and_trade(Share giver, Share taker, u32 blocks, u32 table, bool is_tile_in_use) {
  const u32 point = giver.lane / blocks;
  const u32 row = LANES / blocks * rest();
  dft16();
  UNROLL
  for (u32 k = 1; k < 16; k++)
    v[k] = times(v[k], twiddles[displaced(table + point * rest() + giver.offset, (k - 1) * row)]);
  if (is_tile_in_use) sync_group();
  const u32 given = room_of(giver) + padded(giver.lane % blocks + 16 * blocks * point);
  UNROLL
  for (u32 k = 0; k < 16; k++) tile[given + padded(k * blocks)] = v[k];
  sync_group();
  const u32 taken = room_of(taker) + padded(taker.lane);
  UNROLL
  for (u32 j = 0; j < 16; j++) v[j] = tile[taken + padded(j * LANES)];
}

PORTABLE void last_pass(Share share, u32 table) {
  if (LAST_RADIX == 16) dft16();
  UNROLL
  for (u32 at = 0; at < BUTTERFLIES; at++) {
    if (LAST_RADIX == 8) dft8(at % 2, 2);
    if (LAST_RADIX == 4) dft4(at % 4, 4);
    if (LAST_RADIX == 2) dft2(at, 8);
  }
  if (rest() > 1) {
    UNROLL
    for (u32 j = BUTTERFLIES; j < 16; j++)
      v[j] = times(v[j], twiddles[displaced(table + share.offset, (j / BUTTERFLIES - 1) * rest())]);
  }
}

PORTABLE void all_passes(u32 table, bool is_tile_in_use) {
  const Share reader = first_share();
  const Share writer = last_share();
  const u32 second_table = table + 15 * LANES * rest();
  if (LANES == 1) {
    last_pass(writer, table);
  } else if (LANES <= 16) {
    pass_and_trade(reader, writer, 1, table, is_tile_in_use);
    last_pass(writer, second_table);
  } else {
    // Only whole lines, whose reader is their writer, have a fourth pass.
    const u32 third_table = second_table + 15 * (LANES / 16) * rest();
    pass_and_trade(reader, reader, 1, table, is_tile_in_use);
    pass_and_trade(reader, writer, 16, second_table, true);
    if (LANES > 256) pass_and_trade(writer, writer, 256, third_table, true);
    last_pass(writer, third_table + 15 * (LANES / 256) * select(0, 1, LANES > 256));
  }
}

// For a last stage that is as long as the first: each thread then has the bins that a second transform
// starts from.
PORTABLE void multiply_and_turn() {
  const Share share = first_share();
  const u32 first = spectrum_start(share.transform) + output_index(share, share.lane);
  UNROLL
  for (u32 j = 0; j < 16; j++)
    v[j] = exchanged(times(v[j], spectrum[displaced(first, j * LANES * stride())]));
  has_turned[0] = true;
}

PORTABLE void transform_in_registers() {
  has_turned[0] = false;
  const Share share = first_share();
  load(share, share.lane, LANES);
  all_passes(stage.twiddles, false);
  if (FUSED != 0) {
    multiply_and_turn();
    all_passes(0, true);
  }
  store(last_share(), last_share().lane, LANES);
}

// Turns the bins of a real signal's pairs into its own, and writes the last of those.
PORTABLE void unpack_bins(Share share, u32 first) {
  const u32 room = room_of(share);
  sync_group();
  UNROLL
  for (u32 j = 0; j < 16; j++) tile[room + share.lane + j * LANES] = v[j];
  if (share.lane == 0) tile[room + 16 * LANES] = v[0];
  sync_group();
  const real last = real_bin(v[0], v[0], real_roots[16 * LANES]).x;
  UNROLL
  for (u32 j = 0; j < 16; j++) {
    v[j] = real_bin(v[j], tile[room + (16 - j) * LANES - share.lane],
                    real_roots[displaced(share.lane, j * LANES)]);
  }
  if (share.lane == 0) {
    v[0].y = literal(0.0);
    if (share.exists) destination_pairs[first + 16 * LANES] = make_complex(last, literal(0.0));
  }
}

// For WHOLE lines that are written in full, as pairs side by side. UNPACKS says that they are
// the bins of real signals.
PORTABLE void transform_whole() {
  has_turned[0] = false;
  const Share share = first_share();
  load(share, share.lane, LANES);
  all_passes(0, false);
  finish_points();
  const u32 first = locate(output, share.transform).index + share.lane;
  if (UNPACKS != 0) unpack_bins(share, first);
  if (share.exists) {
    UNROLL
    for (u32 j = 0; j < 16; j++) destination_pairs[displaced(first, j * LANES)] = v[j];
  }
}
