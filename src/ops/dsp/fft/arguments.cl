// What every kernel of a stage is given.

BUFFER(real, source);
BUFFER(Complex, source_pairs);
BUFFER(Complex, source_factors);
BUFFER(u32, source_marks);
BUFFER(real, destination);
BUFFER(Complex, destination_pairs);
BUFFER(Complex, destination_factors);
BUFFER(Complex, twiddles);
BUFFER(u32, schedule);
BUFFER(real, window);
BUFFER(Complex, real_roots);
BUFFER(Complex, spectrum);
PARAMETER(Framing, input);
PARAMETER(Framing, output);
PARAMETER(Stage, stage);
PARAMETER(Rounds, loads);
PARAMETER(Rounds, stores);
PARAMETER(real, scale);
// 2 if the kernel multiplies by the spectrum and transforms again, else 1.
PARAMETER(u32, turns);
SHARED(Complex, tile, CAPACITY);

// Where a transform's part of the spectrum starts.
PORTABLE u32 spectrum_start(u32 transform) {
  if (stage.spectrum_pitch == 0 || transform >= stage.transforms) return 0;
  return (stage.first_transform + transform) / stage.transforms_per_row * stage.spectrum_pitch;
}

// Notes that part 0 or 1 of a transform's input point is not finite.
PORTABLE void mark_number(Place place, u32 point, u32 part) {
  const u32 position = place.position + point * input.step + part * input.gap;
  const u32 in_reals = place.row * input.mark_pitch + position * (1 + input.in_pairs);
  source_marks[mark_entry(in_reals, input.mark_mask)] = input.mark;
}

// Makes the NaNs and infinities among the first `count` of `v` zero. Returns a bit for each part that was
// one, from the highest down.
PORTABLE u32 screen(u32 count) {
  bool are_finite = true;
  UNROLL
  for (u32 j = 0; j < 16; j++) {
    if (j < count) are_finite = are_finite && is_finite(v[j].x) && is_finite(v[j].y);
  }
  if (are_finite) return 0;
  u32 found = 0;
  UNROLL
  for (u32 j = 0; j < 16; j++) {
    found = 4 * found;
    if (j < count) {
      found += select(2, 0, is_finite(v[j].x)) + select(1, 0, is_finite(v[j].y));
      if (!is_finite(v[j].x)) v[j].x = literal(0.0);
      if (!is_finite(v[j].y)) v[j].y = literal(0.0);
    }
  }
  source_marks[0] = input.mark;
  return found;
}
