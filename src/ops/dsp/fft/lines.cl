// For stages in registers: finding a line, and moving its points between memory and `v`.

// Whether the kernel has gone on from a transform's last stage to the next one's first.
PRIVATE(bool, has_turned, 1);

// WHOLE says that a line is a whole transform.
PORTABLE u32 stride() { return select(stage.stride, 1, WHOLE != 0 || has_turned[0]); }
PORTABLE u32 rest() { return select(select(stage.rest, stage.stride, has_turned[0]), 1, WHOLE != 0); }
PORTABLE u32 spacing() { return stride() * rest(); }

// A thread's share of a line.
typedef struct {
  u32 in_group;
  u32 lane;
  u32 transform;
  u32 column;
  u32 offset;
  bool exists;
} Share;

// Neighbouring threads take what is neighbouring in memory: points of one line, or lines if `across`.
PORTABLE Share share_of(u32 group_lines, u32 lanes, bool across) {
  Share share;
  share.in_group = select(thread_index / lanes, thread_index % group_lines, across);
  share.lane = select(thread_index % lanes, thread_index / group_lines, across);
  const u32 line = group_index * group_lines + share.in_group;
  share.transform = line / spacing();
  share.column = line % spacing();
  share.offset = share.column / stride();
  share.exists = share.transform < stage.transforms;
  return share;
}

// Whether all that is wanted of a line is within its row.
PORTABLE bool is_inside(Framing framing, Place place) {
  return place.position + framing.lowest * framing.step < framing.length &&
         place.position + (framing.end - 1) * framing.step + framing.gap < framing.length;
}

// Of the line's point `first` among those of its transform.
PORTABLE u32 input_index(Share share, u32 first) { return share.column + first * spacing(); }
PORTABLE u32 output_index(Share share, u32 first) {
  return share.column + (share.offset * (stage.length - 1) + first) * stride();
}

// Sixteen points of the line, from `first` on and `apart` from each other. FILTERS says that the kernel
// convolves plain real signals. Their loads need no condition each, which halves its time on NVIDIA's Vulkan.
PORTABLE void load(Share share, u32 first, u32 apart) {
  const Place place = locate(input, share.transform);
  const u32 start = input_index(share, first);
  const u32 jump = apart * spacing();
  const u32 end = select(0, min(input.end, start + 16 * jump), share.exists);
  const bool inside = is_inside(input, place);
  UNROLL
  for (u32 j = 0; j < 16; j++) v[j] = complex_zero();
  if (FILTERS == 0 && input.in_pairs != 0) {
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      if (start + j * jump < end && (inside || place.position + start + j * jump < input.length))
        v[j] = source_pairs[displaced(place.index + start, j * jump)];
    }
  } else if (FILTERS != 0 && inside && start + 15 * jump < end) {
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      v[j] = make_complex(source[displaced(place.index + start, j * jump)],
                          source[displaced(place.index + start + input.gap, j * jump)]);
    }
  } else if (FILTERS == 0 && inside && input.step == 1 && input.gap != 0) {
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      if (start + j * jump < end) {
        v[j] = make_complex(source[displaced(place.index + start, j * jump)],
                            source[displaced(place.index + start + input.gap, j * jump)]);
      }
    }
  } else {
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      const u32 along = (start + j * jump) * input.step;
      const bool wanted = start + j * jump < end;
      if (wanted && place.position + along < input.length) v[j].x = source[place.index + along];
      if (wanted && input.gap != 0 && place.position + along + input.gap < input.length)
        v[j].y = source[place.index + along + input.gap];
    }
  }
  if (input.mark != 0) {
    u32 found = screen(16);
    for (u32 number = 0; found != 0; number++) {
      if (found >= 0x80000000) mark_number(place, start + number / 2 * jump, number % 2);
      found = found << 1;
    }
  }
  if (FILTERS == 0 && input.exchanged != 0) {
    UNROLL
    for (u32 j = 0; j < 16; j++) v[j] = exchanged(v[j]);
  }
  if (FILTERS == 0 && input.has_factors != 0) {
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      if (start + j * jump < end) v[j] = times(v[j], source_factors[displaced(start, j * jump)]);
    }
  }
}

PORTABLE void finish_points() {
  if (output.exchanged != 0) {
    UNROLL
    for (u32 j = 0; j < 16; j++) v[j] = scaled(exchanged(v[j]), scale);
  } else {
    UNROLL
    for (u32 j = 0; j < 16; j++) v[j] = scaled(v[j], scale);
  }
}

PORTABLE void store(Share share, u32 first, u32 apart) {
  const Place place = locate(output, share.transform);
  const u32 start = output_index(share, first);
  const u32 jump = apart * stride();
  const u32 end = select(0, min(output.end, start + 16 * jump), share.exists);
  // Point j is wanted if `past + j * jump < wanted`.
  const u32 past = start - output.lowest;
  const u32 wanted = max(end, output.lowest) - output.lowest;
  const bool inside = is_inside(output, place);
  if (FILTERS == 0 && output.has_factors != 0) {
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      if (past + j * jump < wanted)
        v[j] = times(v[j], destination_factors[displaced(spectrum_start(share.transform) + start, j * jump)]);
    }
  }
  finish_points();
  // Bin 0 of a real signal of odd length.
  if (FILTERS == 0 && output.real_length != 0 && start == 0) v[0].y = literal(0.0);
  if (FILTERS == 0 && output.in_pairs != 0) {
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      if (past + j * jump < wanted && (inside || place.position + start + j * jump < output.length))
        destination_pairs[displaced(place.index + start, j * jump)] = v[j];
    }
  } else if (inside && output.step == 1 && output.gap != 0) {
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      if (past + j * jump < wanted) {
        destination[displaced(place.index + start, j * jump)] = v[j].x;
        destination[displaced(place.index + start + output.gap, j * jump)] = v[j].y;
      }
    }
  } else {
    UNROLL
    for (u32 j = 0; j < 16; j++) {
      const u32 along = (start + j * jump) * output.step;
      const bool kept = past + j * jump < wanted;
      if (kept && place.position + along < output.length) destination[place.index + along] = v[j].x;
      if (kept && output.gap != 0 && place.position + along + output.gap < output.length)
        destination[place.index + along + output.gap] = v[j].y;
    }
  }
}
