// The lines that a group has in its tile, and how its threads share work on them.

// In place of a point or a place that there is not. It is beyond every line.
#define ABSENT 0x40000000

// Each line's source, and then each one's destination.
SHARED(Quad, line_table, 2 * THREADS);

// The schedule starts with an entry for each point of a line: its place in the tile, and above that the place
// of the bin with its index. in_shared.cl describes the rest.
PORTABLE u32 input_place(u32 line, u32 index) { return line * stage.footprint + (schedule[index] & 0xFFFF); }
PORTABLE u32 bin_place(u32 line, u32 index) { return line * stage.footprint + (schedule[index] >> 16); }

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

PORTABLE u32 transform_of(u32 line) {
  const u32 counted = (group_index * stage.group_lines + line) / sides();
  return counted / stage.interleaved / stage.columns * stage.interleaved + counted % stage.interleaved;
}

PORTABLE u32 column_of(u32 line) {
  const u32 column = (group_index * stage.group_lines + line) / sides() / stage.interleaved % stage.columns;
  if (sides() == 1) return column;
  const u32 sum = output.real_length / 2 % stage.stride;
  return select((sum + 1) / 2 + column, sum / 2 + stage.stride - column, line % 2 == 1) % stage.stride;
}

PORTABLE void describe_line(u32 line) {
  const u32 transform = transform_of(line);
  const bool exists = transform < stage.transforms;
  const u32 column = column_of(line);
  const u32 offset = column / stage.stride;
  const Place read = locate(input, transform);
  const Place written = locate(output, transform);
  const u32 first_bin = column + offset * (stage.length - 1) * stage.stride;
  line_table[line] = make_quad(read.index, read.position, select(ABSENT, column, exists), offset);
  line_table[stage.group_lines + line] = make_quad(
      written.index, written.position, select(ABSENT, first_bin, exists), spectrum_start(transform));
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

PORTABLE Walk walk_of(u32 lines, u32 per_line, bool across) {
  Walk walk;
  walk.items = lines * per_line;
  walk.divisor = select(per_line, lines, across);
  walk.reciprocal = reciprocal_of(walk.divisor);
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

// Work in rounds. A round starts at an item of the walk, and its members are further points of that line, or
// that point of further lines.
typedef struct {
  Walk walk;
  u32 points_apart;
  u32 lines_apart;
  u32 limit;
} Rounds;

// Of 8 members, or of 4 and their mirrors.
PORTABLE Rounds rounds_of(Framing framing, u32 lines, u32 per_line, bool with_mirrors) {
  const bool is_short = framing.order == ORDER_SHORT;
  const u32 members = select(per_line, lines, is_short);
  const u32 apart = select((members + 7) / 8, (members + 3) / 4, with_mirrors);
  Rounds rounds;
  rounds.points_apart = select(apart, 0, is_short);
  rounds.lines_apart = select(0, apart, is_short);
  rounds.limit = select(per_line, min(lines, stage.transforms - group_index * lines), is_short);
  rounds.walk = walk_of(select(lines, apart, is_short), select(apart, per_line, is_short),
                        framing.order == ORDER_ACROSS);
  return rounds;
}

PORTABLE Spot member_of(Rounds rounds, Spot first, u32 member) {
  Spot spot;
  spot.line = first.line + member * rounds.lines_apart;
  spot.index = first.index + member * rounds.points_apart;
  return spot;
}

PORTABLE bool has_member(Rounds rounds, Spot first, u32 member) {
  return select(first.index, first.line, rounds.lines_apart != 0) +
             member * (rounds.points_apart + rounds.lines_apart) <
         rounds.limit;
}
