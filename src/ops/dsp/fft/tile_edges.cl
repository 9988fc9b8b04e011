// Moves any frames between memory and the tile, in the order of memory. A thread takes a round of eight
// points at a time, or of four and their mirrors, and asks for them all before it uses one.

// Which of its transform's points each of `v` is.
PRIVATE(u32, round_points, 8);

PORTABLE Complex fetched(u32 index, u32 position, u32 length, bool in_pairs) {
  Complex z = complex_zero();
  if (in_pairs) {
    if (position < length) z = source_pairs[index];
  } else {
    if (position < length) z.x = source[index];
    if (position + input.gap < select(0, length, input.gap != 0)) z.y = source[index + input.gap];
  }
  return z;
}

// Each call has constant flags, so that no load waits for another into the same register.
PORTABLE void fetch_round(Rounds rounds, Spot first, bool in_pairs, bool of_bins) {
  const LineEnd line = source_of(first.line);
  const u32 start = line.first + first.index * stage.stride * stage.rest;
  const u32 jump = rounds.points_apart * stage.stride * stage.rest;
  const u32 points = select(input.real_length, input.real_length / 2, has_mirrors(input));
  UNROLL
  for (u32 j = 0; j < 8; j++) {
    if (j < 4 || !of_bins) {
      const u32 point = start + j * jump;
      const u32 length = select(0, select(0, input.length, point < input.end), has_member(rounds, first, j));
      const u32 index = line.index + j * rounds.lines_apart * input.pitch;
      const u32 along = point * input.step;
      const u32 back = points * input.step - along;
      v[j] = fetched(index + along, line.position + along, length, in_pairs);
      if (of_bins) v[j + 4] = fetched(index + back, line.position + back, length, in_pairs);
      round_points[j] = point;
    }
  }
}

// For tables that end with the input. What lies beyond is zero whatever multiplies it.
PORTABLE u32 given_point(u32 j) { return min(round_points[j], input.end - 1); }

PORTABLE void screen_round(Rounds rounds, Spot first) {
  u32 found = screen(8);
  for (u32 number = 0; found != 0; number++) {
    if (found >= 0x80000000) {
      const Spot spot = member_of(rounds, first, number / 2);
      mark_number(locate(input, transform_of(spot.line)),
                  source_of(spot.line).first + spot.index * stage.stride * stage.rest, number % 2);
    }
    found = found << 1;
  }
}

PORTABLE void window_round() {
  const u32 parts = select(1, 2, input.in_pairs != 0 || input.gap != 0);
  UNROLL
  for (u32 j = 0; j < 8; j++) {
    const u32 number = parts * given_point(j);
    v[j] = make_complex(v[j].x * window[number], v[j].y * window[min(number + 1, input.window_length - 1)]);
    if (number + 1 == input.window_length) v[j].y = literal(0.0);
  }
}

// From the bins of a real signal to the points of its inverse transform.
PORTABLE void pack_round() {
  UNROLL
  for (u32 j = 0; j < 4; j++) {
    if (round_points[j] == 0) {
      v[j].y = literal(0.0);
      v[j + 4].y = literal(0.0);
    }
  }
  if (has_mirrors(input)) {
    UNROLL
    for (u32 j = 0; j < 4; j++) v[j] = packed_bin(v[j], v[j + 4], real_roots[given_point(j)]);
  } else {
    UNROLL
    for (u32 j = 0; j < 4; j++) {
      if (2 * round_points[j] > input.real_length) v[j] = make_complex(v[j + 4].x, literal(0.0) - v[j + 4].y);
    }
  }
}

// `count` is a constant too.
PORTABLE void keep_round(Rounds rounds, Spot first, u32 count) {
  if (input.has_factors != 0) {
    UNROLL
    for (u32 j = 0; j < 8; j++) {
      if (j < count) v[j] = times(v[j], source_factors[given_point(j)]);
    }
  }
  UNROLL
  for (u32 j = 0; j < 8; j++) {
    if (j < count) {
      const Spot spot = member_of(rounds, first, j);
      round_points[j] = input_place(spot.line, spot.index);
    }
  }
  UNROLL
  for (u32 j = 0; j < 8; j++) {
    if (j < count && has_member(rounds, first, j)) tile[round_points[j]] = v[j];
  }
}

PORTABLE void load_tile() {
  const Rounds rounds = rounds_of(input, stage.group_lines, stage.length, input.real_length != 0);
  for (u32 item = thread_index; item < rounds.walk.items; item += THREADS) {
    const Spot first = spot_of(rounds.walk, item);
    if (input.real_length != 0) {
      if (input.in_pairs != 0) {
        fetch_round(rounds, first, true, true);
      } else {
        fetch_round(rounds, first, false, true);
      }
      pack_round();
      UNROLL
      for (u32 j = 0; j < 4; j++) v[j] = exchanged(v[j]);
      keep_round(rounds, first, 4);
    } else {
      if (input.in_pairs != 0) {
        fetch_round(rounds, first, true, false);
      } else {
        fetch_round(rounds, first, false, false);
      }
      if (input.mark != 0) screen_round(rounds, first);
      if (input.window_length != 0) window_round();
      if (input.exchanged != 0) {
        UNROLL
        for (u32 j = 0; j < 8; j++) v[j] = exchanged(v[j]);
      }
      keep_round(rounds, first, 8);
    }
  }
}

// Points that are not wanted become ABSENT, and take any value.
PORTABLE void gather_round(Rounds rounds, Spot first) {
  const u32 start = destination_of(first.line).first + first.index * stage.stride;
  UNROLL
  for (u32 j = 0; j < 8; j++) {
    const Spot spot = member_of(rounds, first, j);
    const u32 bin = start + j * rounds.points_apart * stage.stride;
    const bool exists = has_member(rounds, first, j);
    v[j] = tile[select(0, bin_place(spot.line, spot.index), exists)];
    round_points[j] = select(ABSENT, bin, exists && bin - output.lowest < output.end - output.lowest);
  }
}

// The columns of a bin and its mirror add up to `sum`, and their indices to `turn`, but for a carry.
PORTABLE void gather_with_mirrors(Rounds rounds, Spot first, u32 sum, u32 turn) {
  const u32 points = output.real_length / 2;
  const u32 column = destination_of(first.line).first;
  const u32 last = select(points, points / 2, 2 * column == sum || 2 * column == sum + stage.stride);
  const u32 both = turn - select(0, 1, column > sum);
  UNROLL
  for (u32 j = 0; j < 4; j++) {
    const Spot spot = member_of(rounds, first, j);
    const u32 bin = column + spot.index * stage.stride;
    const bool wanted = has_member(rounds, first, j) && bin <= last;
    const u32 own = bin_place(spot.line, spot.index);
    const u32 mirror = bin_place(spot.line + sides() - 1, min(both - spot.index, stage.length - 1));
    // The transform's bin 0 also stands for the one past its last.
    v[j] = tile[select(0, select(own, mirror, bin == points), wanted)];
    v[j + 4] = tile[select(0, select(mirror, own, bin == 0), wanted)];
    round_points[j] = select(ABSENT, bin, wanted);
    round_points[j + 4] = select(ABSENT, points - bin, wanted);
  }
}

// Whether a real signal has no imaginary part in this bin.
PORTABLE bool is_real_bin(u32 bin) { return bin == 0 || 2 * bin == output.real_length; }

PORTABLE void unpack_round() {
  if (has_mirrors(output)) {
    UNROLL
    for (u32 j = 0; j < 4; j++) {
      const Complex bin = v[j];
      v[j] = real_bin(bin, v[j + 4], real_roots[round_points[j] % ABSENT]);
      v[j + 4] = real_bin(v[j + 4], bin, real_roots[round_points[j + 4] % ABSENT]);
    }
  }
  UNROLL
  for (u32 j = 0; j < 8; j++) {
    if (is_real_bin(round_points[j])) v[j].y = literal(0.0);
  }
}

PORTABLE void put_round(LineEnd line, u32 jump, bool in_pairs) {
  UNROLL
  for (u32 j = 0; j < 8; j++) {
    const u32 along = round_points[j] * output.step;
    const u32 index = line.index + select(j, j % 4, has_mirrors(output)) * jump + along;
    const u32 length = select(0, output.length, round_points[j] != ABSENT);
    if (in_pairs) {
      if (line.position + along < length) destination_pairs[index] = v[j];
    } else {
      if (line.position + along < length) destination[index] = v[j].x;
      if (line.position + along + output.gap < select(0, length, output.gap != 0))
        destination[index + output.gap] = v[j].y;
    }
  }
}

PORTABLE Complex oriented(Complex z, Framing framing) {
  if (framing.exchanged != 0) return exchanged(z);
  return z;
}

PORTABLE void store_tile() {
  const u32 last = select(output.end - 1, output.real_length / 4, has_mirrors(output) && sides() == 1);
  const u32 turn = last / stage.stride;
  const u32 sum = select(last - turn * stage.stride, 0, sides() == 1);
  const Rounds rounds = rounds_of(output, select(stage.group_lines, stage.group_lines / 2, sides() == 2),
                                  min(turn + 1, stage.length), has_mirrors(output));
  for (u32 item = thread_index; item < rounds.walk.items; item += THREADS) {
    Spot first = spot_of(rounds.walk, item);
    first.line *= sides();
    if (has_mirrors(output)) {
      gather_with_mirrors(rounds, first, sum, select(turn, output.real_length / 2, sides() == 1));
    } else {
      gather_round(rounds, first);
    }
    if (output.has_factors != 0) {
      UNROLL
      for (u32 j = 0; j < 8; j++) {
        const u32 bin = select(round_points[j] % ABSENT, 0, is_real_bin(round_points[j]));
        v[j] = times(v[j], destination_factors[spectrum_start_of(first.line) + bin]);
      }
    }
    UNROLL
    for (u32 j = 0; j < 8; j++) v[j] = scaled(oriented(v[j], output), scale);
    if (output.real_length != 0) unpack_round();
    if (output.in_pairs != 0) {
      put_round(destination_of(first.line), rounds.lines_apart * output.pitch, true);
    } else {
      put_round(destination_of(first.line), rounds.lines_apart * output.pitch, false);
    }
  }
}
