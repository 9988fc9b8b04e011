// Moves any frames between memory and the tile, in the order of memory. A thread takes a round of eight
// points at a time, or of four and their mirrors, and asks for them all before it uses one.

PORTABLE Complex fetched(u32 index, u32 position, bool wanted, bool in_pairs) {
  Complex z = complex_zero();
  if (in_pairs) {
    if (wanted && position < input.length) z = source_pairs[index];
  } else {
    if (wanted && position < input.length) z.x = source[index];
    if (wanted && position + input.gap < select(0, input.length, input.gap != 0))
      z.y = source[index + input.gap];
  }
  return z;
}

// Each call has constant flags, so that no load waits for another into the same register.
PORTABLE void fetch_round(LineEnd line, Round members, bool in_pairs, bool of_bins) {
  const u32 along = members.point * input.step;
  const u32 back = select(input.real_length, input.real_length / 2, has_mirrors(input)) * input.step - along;
  const u32 hop = members.jump * input.step;
  const u32 skip = loads.lines_apart * input.pitch;
  UNROLL
  for (u32 j = 0; j < 8; j++) {
    const bool wanted = is_wanted(members, j);
    if (j < 4 || !of_bins)
      v[j] =
          fetched(line.index + along + j * (skip + hop), line.position + along + j * hop, wanted, in_pairs);
    if (j < 4 && of_bins)
      v[j + 4] =
          fetched(line.index + back + j * (skip - hop), line.position + back - j * hop, wanted, in_pairs);
  }
}

// For tables that end with the input. What lies beyond is zero whatever multiplies it.
PORTABLE u32 given_point(Round members, u32 j) { return min(point_of(members, j), input.end - 1); }

PORTABLE void screen_round(Spot first, Round members) {
  u32 found = screen(8);
  for (u32 number = 0; found != 0; number++) {
    if (found >= 0x80000000) {
      const Origin origin = origin_of(member_of(loads, first, number / 2).line);
      mark_number(locate(input, origin.transform), point_of(members, number / 2), number % 2);
    }
    found = found << 1;
  }
}

PORTABLE void window_round(Round members) {
  const u32 parts = select(1, 2, input.in_pairs != 0 || input.gap != 0);
  UNROLL
  for (u32 j = 0; j < 8; j++) {
    const u32 number = parts * given_point(members, j);
    v[j] = make_complex(v[j].x * window[number], v[j].y * window[min(number + 1, input.window_length - 1)]);
    if (number + 1 == input.window_length) v[j].y = literal(0.0);
  }
}

// From the bins of a real signal to the points of its inverse transform.
PORTABLE void pack_round(Round members) {
  UNROLL
  for (u32 j = 0; j < 4; j++) {
    if (point_of(members, j) == 0) {
      v[j].y = literal(0.0);
      v[j + 4].y = literal(0.0);
    }
  }
  if (has_mirrors(input)) {
    UNROLL
    for (u32 j = 0; j < 4; j++) v[j] = packed_bin(v[j], v[j + 4], real_roots[given_point(members, j)]);
  } else {
    UNROLL
    for (u32 j = 0; j < 4; j++) {
      if (2 * point_of(members, j) > input.real_length)
        v[j] = make_complex(v[j + 4].x, literal(0.0) - v[j + 4].y);
    }
  }
}

// `count` is a constant too.
PORTABLE void orient_round(Round members, u32 count) {
  if (input.has_factors != 0) {
    UNROLL
    for (u32 j = 0; j < 8; j++) {
      if (j < count) v[j] = times(oriented(v[j], input), source_factors[given_point(members, j)]);
    }
  } else if (input.exchanged != 0) {
    UNROLL
    for (u32 j = 0; j < 8; j++) {
      if (j < count) v[j] = exchanged(v[j]);
    }
  }
}

PORTABLE void keep_round(Spot first, u32 count) {
  const Round in_tile = round_of(loads, first, 0, 1, 0, stage.length);
  UNROLL
  for (u32 j = 0; j < 8; j++) {
    const Spot spot = member_of(loads, first, j);
    const u32 place = input_place(spot.line, spot.index);
    if (j < count && is_wanted(in_tile, j)) tile[place] = v[j];
  }
}

PORTABLE void load_tile() {
  for (u32 item = thread_index; item < loads.items; item += THREADS) {
    const Spot first = start_of(loads, item);
    const LineEnd line = source_of(first.line);
    const Round members = round_of(loads, first, line.first, stage.stride * stage.rest, 0, input.end);
    if (input.real_length != 0) {
      if (input.in_pairs != 0) {
        fetch_round(line, members, true, true);
      } else {
        fetch_round(line, members, false, true);
      }
      pack_round(members);
      orient_round(members, 4);
      keep_round(first, 4);
    } else {
      if (input.in_pairs != 0) {
        fetch_round(line, members, true, false);
      } else {
        fetch_round(line, members, false, false);
      }
      if (input.mark != 0) screen_round(first, members);
      if (input.window_length != 0) window_round(members);
      orient_round(members, 8);
      if (stage.reads == READS_HALVES) {
        UNROLL
        for (u32 j = 8; j < 16; j++) v[j] = complex_zero();
        first_butterfly(first);
      } else {
        keep_round(first, 8);
      }
    }
  }
}

PORTABLE void put_point(u32 j, u32 index, u32 position, bool wanted, bool in_pairs) {
  if (in_pairs) {
    if (wanted && position < output.length) destination_pairs[index] = v[j];
  } else {
    if (wanted && position < output.length) destination[index] = v[j].x;
    if (wanted && position + output.gap < select(0, output.length, output.gap != 0))
      destination[index + output.gap] = v[j].y;
  }
}

PORTABLE void put_round(LineEnd line, Round members, bool in_pairs, bool with_mirrors) {
  const u32 along = members.point * output.step;
  const u32 back = output.real_length / 2 * output.step - along;
  const u32 hop = members.jump * output.step;
  const u32 skip = stores.lines_apart * output.pitch;
  UNROLL
  for (u32 j = 0; j < 8; j++) {
    const bool wanted = is_wanted(members, j);
    // Bins are all within their rows.
    const u32 position = select(line.position + along + j * hop, 0, with_mirrors);
    if (j < 4 || !with_mirrors)
      put_point(j, line.index + along + j * (skip + hop), position, wanted, in_pairs);
    if (j < 4 && with_mirrors) put_point(j + 4, line.index + back + j * (skip - hop), 0, wanted, in_pairs);
  }
}

// Which bin each of `v` is. Those that are not wanted stand for any that exists.
PRIVATE(u32, round_bins, 8);

// A real signal's last bin is made from the transform's bin 0.
PORTABLE void finish_round(Spot first, bool with_mirrors) {
  if (output.has_factors != 0) {
    UNROLL
    for (u32 j = 0; j < 8; j++) {
      const u32 bin = select(round_bins[j], 0, with_mirrors && 2 * round_bins[j] == output.real_length);
      v[j] = oriented(times(v[j], destination_factors[spectrum_start_of(first.line) + bin]), output);
    }
  } else if (!with_mirrors && output.exchanged != 0) {
    UNROLL
    for (u32 j = 0; j < 8; j++) v[j] = exchanged(v[j]);
  }
  UNROLL
  for (u32 j = 0; j < 8; j++) v[j] = scaled(v[j], scale);
}

PORTABLE void store_round(Spot first) {
  const LineEnd line = destination_of(first.line);
  const Round members = round_of(stores, first, line.first, stage.stride, output.lowest, output.end);
  UNROLL
  for (u32 j = 0; j < 8; j++) {
    const Spot spot = member_of(stores, first, j);
    const u32 place = bin_place(spot.line, spot.index);
    v[j] = tile[select(0, place, is_wanted(members, j))];
    round_bins[j] = min(point_of(members, j), output.end - 1);
  }
  finish_round(first, false);
  if (output.real_length != 0 && members.point == 0) {
    UNROLL
    for (u32 j = 0; j < 8; j++) {
      if (j == 0 || members.jump == 0) v[j].y = literal(0.0);
    }
  }
  if (output.in_pairs != 0) {
    put_round(line, members, true, false);
  } else {
    put_round(line, members, false, false);
  }
}

PORTABLE void store_with_mirrors(Spot first) {
  const LineEnd line = destination_of(first.line);
  const u32 points = output.real_length / 2;
  const u32 sum = stage.mirror_column;
  const u32 last = select(points, points / 2, 2 * line.first == sum || 2 * line.first == sum + stage.stride);
  const u32 both = stage.mirror_index - select(0, 1, line.first > sum);
  const Round members = round_of(stores, first, line.first, stage.stride, 0, last + 1);
  UNROLL
  for (u32 j = 0; j < 4; j++) {
    const Spot spot = member_of(stores, first, j);
    const u32 bin = min(point_of(members, j), points);
    const u32 own = bin_place(spot.line, spot.index);
    const u32 mirror = bin_place(spot.line + sides() - 1, min(both - spot.index, stage.length - 1));
    // The transform's bin 0 also stands for the one past its last.
    v[j] = tile[select(0, select(own, mirror, bin == points), is_wanted(members, j))];
    v[j + 4] = tile[select(0, select(mirror, own, bin == 0), is_wanted(members, j))];
    round_bins[j] = bin;
    round_bins[j + 4] = points - bin;
  }
  finish_round(first, true);
  UNROLL
  for (u32 j = 0; j < 4; j++) {
    const Complex bin = v[j];
    v[j] = real_bin(bin, v[j + 4], real_roots[round_bins[j]]);
    v[j + 4] = real_bin(v[j + 4], bin, real_roots[round_bins[j + 4]]);
    if (round_bins[j] == 0 || round_bins[j] == points) {
      v[j].y = literal(0.0);
      v[j + 4].y = literal(0.0);
    }
  }
  if (output.in_pairs != 0) {
    put_round(line, members, true, true);
  } else {
    put_round(line, members, false, true);
  }
}

PORTABLE void store_tile() {
  if (has_mirrors(output)) {
    for (u32 item = thread_index; item < stores.items; item += THREADS) {
      Spot first = start_of(stores, item);
      first.line *= sides();
      store_with_mirrors(first);
    }
  } else {
    for (u32 item = thread_index; item < stores.items; item += THREADS) store_round(start_of(stores, item));
  }
}
