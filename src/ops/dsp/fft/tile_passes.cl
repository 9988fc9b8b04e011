// The passes over the lines in a tile.

// What a pass does beside its butterflies. The last takes them in the order of their bins.
#define ROLE_READS 0
#define ROLE_STAYS 1
#define ROLE_LAST 2

// CUDA has the passes among its arguments.
#if JIT
PORTABLE Pass pass_at(u32 turn) {
  const u32 first = stage.length + ROUND + 10 * turn;
  Pass entry;
  entry.radix = schedule[first];
  entry.count = schedule[first + 1];
  entry.count_reciprocal = schedule[first + 2];
  entry.stride = schedule[first + 3];
  entry.table = schedule[first + 4];
  entry.row = schedule[first + 5];
  entry.left = schedule[first + 6];
  entry.left_reciprocal = schedule[first + 7];
  entry.parts = schedule[first + 8];
  entry.parts_reciprocal = schedule[first + 9];
  return entry;
}
#endif

PORTABLE void one_pass(u32 radix, u32 twiddle, u32 row, bool has_twiddles) {
  if (radix == 16) dft16();
  if (radix == 8) dft8(0, 1);
  if (radix == 4) dft4(0, 1);
  if (radix == 2) dft2(0, 1);
  if (radix % 2 == 1) dft_prime(radix);
  if (has_twiddles) {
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
PORTABLE void two_passes(u32 outer, u32 inner, u32 twiddle, u32 row, bool has_twiddles) {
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
  if (has_twiddles) {
    UNROLL
    for (u32 k = 3; k < 15; k++) {
      if (k >= outer && k < outer * inner)
        v[k] = times(v[k], twiddles[twiddle + ((outer - 1) * inner + k / outer - 1) * row]);
    }
  }
}
#endif

PORTABLE void read_points(u32 radix, Spot spot, u32 count) {
  const LineEnd line = source_of(spot.line);
  const u32 apart = stage.stride * stage.rest * input.step;
  const u32 first = line.index + line.first * input.step + spot.index * apart;
  UNROLL
  for (u32 j = 0; j < 16; j++) {
    if (j < radix) v[j] = oriented(source_pairs[first + j * (count * apart)], input);
  }
}

PORTABLE void write_points(u32 radix, Spot spot, u32 count) {
  const LineEnd line = destination_of(spot.line);
  const u32 apart = stage.stride * output.step;
  const u32 first = line.index + line.first * output.step + spot.index * apart;
  if (line.first == ABSENT) return;
  UNROLL
  for (u32 k = 0; k < 16; k++) {
    if (k < radix) destination_pairs[first + k * (count * apart)] = scaled(oriented(v[k], output), scale);
  }
}

PORTABLE void keep_points(u32 radix, u32 place, u32 stride) {
  UNROLL
  for (u32 k = 0; k < 16; k++) {
    if (k < radix) tile[place + k * stride] = v[k];
  }
}

// Of a line's first pass, whose radix is 16, on the points that are in `v`.
PORTABLE void first_butterfly(Spot spot) {
  one_pass(16, stage.twiddles + spot.index * stage.rest + twiddle_offset_of(spot.line),
           stage.part_length * stage.rest, true);
  keep_points(16, spot.line * stage.footprint + spot.index, stage.part_pitch);
}

// Each call has constant radices, which keeps the points in registers. `inner` is 1 for a single pass. Lines
// that are ABSENT take any values.
PORTABLE void run_butterfly(u32 outer, u32 inner, u32 role, Pass plan, Spot spot, bool writes_memory) {
  u32 place = spot.index;
  u32 in_block = spot.index;
  if (role == ROLE_STAYS) {
    const u32 in_part = quotient_by(spot.index, plan.parts_reciprocal);
    const u32 block = quotient_by(in_part, plan.left_reciprocal);
    in_block = in_part - block * plan.left;
    place =
        (spot.index - in_part * plan.parts) * stage.part_pitch + block * plan.left * outer * inner + in_block;
  }
  if (role == ROLE_LAST) {
    place = schedule[spot.index];
    in_block = 0;
  }
  place += spot.line * stage.footprint;
  const u32 stride = select(plan.stride, 1, role == ROLE_LAST);
  const u32 twiddle = plan.table + in_block * stage.rest + twiddle_offset_of(spot.line);
  if (role == ROLE_READS) {
    if (source_of(spot.line).first == ABSENT) return;
    read_points(outer * inner, spot, plan.count);
  } else {
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      if (j < outer * inner) v[j] = tile[place + j * stride];
    }
  }
  // A factor of 2 alone comes last in a transform.
  const bool has_twiddles = (outer * inner) % 4 != 2 && (role != ROLE_LAST || stage.rest > 1);
  if (inner == 1) one_pass(outer, twiddle, plan.row, has_twiddles);
#if !JIT || MERGES_PASSES
  if (inner != 1) two_passes(outer, inner, twiddle, select(plan.row, 1, inner == 2), has_twiddles);
#endif
  if (role == ROLE_LAST && writes_memory) {
    write_points(outer * inner, spot, plan.count);
  } else {
    keep_points(outer * inner, place, stride);
  }
}

PORTABLE void run_butterflies(u32 outer, u32 inner, u32 role, Pass plan, Walk walk, bool writes_memory) {
  if ((outer * inner) % 4 == 2 && role != ROLE_LAST) return;
  for (u32 item = thread_index; item < walk.items; item += THREADS)
    run_butterfly(outer, inner, role, plan, spot_of(walk, item), writes_memory);
}

PORTABLE void run_pass(u32 role, u32 turn, bool writes_memory) {
  const Pass plan = pass_at(turn);
  bool across = stage.across_tile != 0 && role != ROLE_READS;
  if (turn == 0 && input.order == ORDER_ACROSS) across = true;
  if (role == ROLE_LAST && writes_memory) across = output.order == ORDER_ACROSS;
  const Walk walk = walk_of(plan.count, plan.count_reciprocal, across);
  if (plan.radix == 16) {
    run_butterflies(16, 1, role, plan, walk, writes_memory);
  } else if (plan.radix == 11) {
    run_butterflies(11, 1, role, plan, walk, writes_memory);
  } else if (plan.radix == 8) {
    run_butterflies(8, 1, role, plan, walk, writes_memory);
  } else if (plan.radix == 7) {
    run_butterflies(7, 1, role, plan, walk, writes_memory);
  } else if (plan.radix == 5) {
    run_butterflies(5, 1, role, plan, walk, writes_memory);
  } else if (plan.radix == 4) {
    run_butterflies(4, 1, role, plan, walk, writes_memory);
  } else if (plan.radix == 3) {
    run_butterflies(3, 1, role, plan, walk, writes_memory);
  } else if (plan.radix == 2) {
    run_butterflies(2, 1, role, plan, walk, writes_memory);
#if !JIT || MERGES_PASSES
  } else if (plan.radix == 15) {
    run_butterflies(5, 3, role, plan, walk, writes_memory);
  } else if (plan.radix == 14) {
    run_butterflies(7, 2, role, plan, walk, writes_memory);
  } else if (plan.radix == 12) {
    run_butterflies(4, 3, role, plan, walk, writes_memory);
  } else if (plan.radix == 10) {
    run_butterflies(5, 2, role, plan, walk, writes_memory);
  } else if (plan.radix == 9) {
    run_butterflies(3, 3, role, plan, walk, writes_memory);
  } else if (plan.radix == 6) {
    run_butterflies(3, 2, role, plan, walk, writes_memory);
#endif
  }
}

// From the pass `first` on. CUDA has each role's code apart, free of branches. Kernels that are compiled
// at run time have it once.
PORTABLE void run_passes(u32 first, bool reads_memory, bool writes_memory) {
#if JIT
  for (u32 turn = first; turn < stage.passes; turn++) {
    const u32 role = select(ROLE_STAYS, ROLE_READS, reads_memory && turn == 0);
    run_pass(select(role, ROLE_LAST, turn + 1 == stage.passes), turn, writes_memory);
    sync_group();
  }
#else
  if (reads_memory) {
    run_pass(ROLE_READS, 0, false);
    sync_group();
  }
  for (u32 turn = select(first, 1, reads_memory); turn + 1 < stage.passes; turn++) {
    run_pass(ROLE_STAYS, turn, false);
    sync_group();
  }
  run_pass(ROLE_LAST, stage.passes - 1, writes_memory);
  if (!writes_memory) sync_group();
#endif
}
