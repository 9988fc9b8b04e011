// The lines that a group has in its tile, and how its threads share work on them.

// In place of a point or a place that there is not. It is beyond every line.
#define ABSENT 0x40000000

// Each line's source, and then each one's destination.
SHARED(Quad, line_table, 2 * THREADS);

PORTABLE u32 quotient_by(u32 number, u32 reciprocal) { return multiply_high(2 * number, reciprocal); }

PORTABLE u32 input_place(u32 line, u32 index) {
  return line * stage.footprint + index +
         quotient_by(index, stage.part_reciprocal) * (stage.part_pitch - stage.part_length);
}
PORTABLE u32 bin_place(u32 line, u32 index) { return line * stage.footprint + schedule[index]; }

// The Place of a line's transform, and which of that one's points is the line's first.
typedef struct {
  u32 index;
  u32 position;
  u32 first;
} LineEnd;

PORTABLE LineEnd line_end(Quad entry) {
  LineEnd end;
  end.index = entry.x;
  end.position = entry.y;
  end.first = entry.z;
  return end;
}

PORTABLE LineEnd source_of(u32 line) { return line_end(line_table[line]); }
PORTABLE LineEnd destination_of(u32 line) { return line_end(line_table[stage.group_lines + line]); }
PORTABLE u32 twiddle_offset_of(u32 line) { return line_table[line].w; }
PORTABLE u32 spectrum_start_of(u32 line) { return line_table[stage.group_lines + line].w; }

// Whether these are the bins of a real signal that is transformed as pairs. Bin k then depends on its mirror,
// which is real_length / 2 - k.
PORTABLE bool has_mirrors(Framing framing) {
  return framing.real_length != 0 && framing.real_length % 2 == 0;
}

// 2 if each even line is followed by the one with its mirrors.
PORTABLE u32 sides() { return select(1, 2, has_mirrors(output) && stage.stride > 1); }

// A line of a stage among those of its transform.
typedef struct {
  u32 transform;
  u32 column;
  u32 offset;
} Origin;

PORTABLE Origin origin_of(u32 line) {
  Origin origin;
  origin.transform = group_index * stage.group_lines + line;
  origin.column = 0;
  origin.offset = 0;
  // The whole group waits for these divisions.
  if (stage.stride * stage.rest == 1) return origin;
  const u32 counted = origin.transform >> (sides() - 1);
  const u32 columns = counted / stage.interleaved;
  origin.transform = columns / stage.columns * stage.interleaved + counted % stage.interleaved;
  origin.column = columns % stage.columns;
  if (sides() == 2) {
    const u32 sum = stage.mirror_column;
    const u32 column =
        select((sum + 1) / 2 + origin.column, sum / 2 + stage.stride - origin.column, line % 2 == 1);
    origin.column = column - select(0, stage.stride, column >= stage.stride);
  } else {
    origin.offset = origin.column / stage.stride;
  }
  return origin;
}

PORTABLE void describe_line(u32 line) {
  const Origin origin = origin_of(line);
  const bool exists = origin.transform < stage.transforms;
  const Place read = locate(input, origin.transform);
  const Place written = locate(output, origin.transform);
  const u32 first_bin = origin.column + origin.offset * (stage.length - 1) * stage.stride;
  line_table[line] =
      make_quad(read.index, read.position, select(ABSENT, origin.column, exists), origin.offset);
  line_table[stage.group_lines + line] = make_quad(
      written.index, written.position, select(ABSENT, first_bin, exists), spectrum_start(origin.transform));
}

// Numbers the items of some lines. Neighbours are in one line, or in neighbouring lines if `across`.
typedef struct {
  u32 items;
  u32 divisor;
  u32 reciprocal;
  bool across;
} Walk;

typedef struct {
  u32 line;
  u32 index;
} Spot;

PORTABLE Walk walk_of(u32 per_line, u32 reciprocal, bool across) {
  Walk walk;
  walk.items = stage.group_lines * per_line;
  walk.divisor = select(per_line, stage.group_lines, across);
  walk.reciprocal = select(reciprocal, stage.lines_reciprocal, across);
  walk.across = across;
  return walk;
}

PORTABLE Spot spot_of(Walk walk, u32 item) {
  const u32 slow = quotient_by(item, walk.reciprocal);
  const u32 fast = item - slow * walk.divisor;
  Spot spot;
  spot.line = select(slow, fast, walk.across);
  spot.index = select(fast, slow, walk.across);
  return spot;
}

PORTABLE Spot start_of(Rounds rounds, u32 item) {
  Walk walk;
  walk.items = rounds.items;
  walk.divisor = rounds.divisor;
  walk.reciprocal = rounds.reciprocal;
  walk.across = rounds.across != 0;
  return spot_of(walk, item);
}

PORTABLE Spot member_of(Rounds rounds, Spot first, u32 member) {
  Spot spot;
  spot.line = first.line + member * rounds.lines_apart;
  spot.index = first.index + member * rounds.points_apart;
  return spot;
}

// The members of a round are the points of their transforms from `point` on, `jump` apart. One comparison
// tells those that are wanted.
typedef struct {
  u32 point;
  u32 jump;
  u32 count;
  u32 step;
  u32 limit;
} Round;

// With the points from `lowest` to `end` wanted, of which a line has every `spacing`th.
PORTABLE Round round_of(Rounds rounds, Spot first, u32 column, u32 spacing, u32 lowest, u32 end) {
  Round members;
  members.point = column + first.index * spacing;
  members.jump = rounds.points_apart * spacing;
  members.count = members.point - lowest;
  members.step = members.jump + rounds.lines_apart;
  members.limit = max(min(end, column + stage.length * spacing), lowest) - lowest;
  if (rounds.lines_apart != 0) {
    const u32 lines = min(stage.group_lines, stage.transforms - group_index * stage.group_lines);
    members.limit = select(0, lines, members.count < members.limit);
    members.count = first.line;
  }
  return members;
}

PORTABLE u32 point_of(Round members, u32 member) { return members.point + member * members.jump; }
PORTABLE bool is_wanted(Round members, u32 member) {
  return members.count + member * members.step < members.limit;
}

PORTABLE Complex oriented(Complex z, Framing framing) {
  if (framing.exchanged != 0) return exchanged(z);
  return z;
}
