// Frames (frames.hpp) as a kernel gets them. Positions before a row wrap around, so one comparison with its
// length finds them too.
typedef struct {
  u32 pitch;
  u32 length;
  u32 per_row;
  u32 first;
  u32 hop;
  u32 step;
  u32 gap;
  u32 lowest;
  u32 end;
  u32 first_line;
  u32 exchanged;
  u32 has_factors;
  // Whether the points are whole, aligned complex numbers. The distances then count those.
  u32 in_pairs;
  // Of its Marking.
  u32 mark;
  u32 mark_mask;
  u32 mark_pitch;
  u32 skip;
  u32 window_length;
  u32 real_length;
  // How a stage in shared memory walks through it (fft/stage_shape.cl).
  u32 order;
} Framing;

// Of a line's first point.
typedef struct {
  u32 row;
  u32 frame;
  u32 position;
  u32 index;
} Place;

PORTABLE Place locate(Framing framing, u32 line) {
  Place place;
  place.row = framing.first_line + line;
  place.frame = 0;
  if (framing.per_row > 1) {
    place.frame = place.row % framing.per_row;
    place.row = place.row / framing.per_row;
  }
  place.position = framing.first + place.frame * framing.hop;
  place.index = place.row * framing.pitch + place.frame * framing.skip + place.position;
  return place;
}
