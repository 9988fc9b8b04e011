// Output k of a line, for each kind of sweep.
#if JIT
// clang-format off
#include "math/complex.cl"
#include "ops/dsp/framing.cl"
#include "ops/dsp/sweep/kinds.cl"
// clang-format on
#endif

BUFFER(real, source);
BUFFER(real, destination);
BUFFER(real, weights);
PARAMETER(Framing, input);
PARAMETER(Framing, output);
PARAMETER(SweepShape, shape);
PARAMETER(real, inner);
PARAMETER(real, outer);

PORTABLE Complex point_at(u32 index) { return make_complex(source[index], source[index + 1]); }
PORTABLE Complex weight_at(u32 k) { return make_complex(weights[2 * k], weights[2 * k + 1]); }

// Where the line before this one lies in the ring.
PORTABLE u32 earlier(u32 position) { return select(position, input.length, position == 0) - input.hop; }

PORTABLE Complex mixed_bin(Place line, u32 k) {
  Complex sum = complex_zero();
  u32 position = line.position;
  for (u32 term = 0; term < shape.terms; term++) {
    sum = plus_product(sum, point_at(line.row * input.pitch + position + 2 * k),
                       weight_at(line.row * shape.span + term * shape.width + k));
    position = earlier(position);
  }
  return sum;
}

PORTABLE real reversed(Place line, u32 k) {
  const u32 part = k % input.step;
  const real number = source[line.index + shape.width - input.step - k + 2 * part];
  if (part == 0) return number;
  return literal(0.0) - number;
}

PORTABLE real overlapped(Place line, u32 k) {
  const u32 position = line.position + k;
  const u32 end = min(position / input.hop + 1, shape.terms);
  real sum = literal(0.0);
  real norm = literal(0.0);
  for (u32 frame = (max(position + input.hop, shape.span) - shape.span) / input.hop; frame < end; frame++) {
    const u32 at = position - frame * input.hop;
    sum = fma(weights[at], source[line.row * input.pitch + frame * shape.span + at], sum);
    norm = fma(weights[at], weights[at], norm);
  }
  return sum / norm;
}

// In float64, where the numbers from 2^52 on are whole.
PORTABLE real nearest_whole(real x) {
  real shift = literal(4503599627370496.0);
  if (x >= shift || x <= -shift) return x;
  if (x < literal(0.0)) shift = -shift;
  return (x + shift) - shift;
}

PORTABLE real plus_rounded(Place read, Place written, u32 k) {
  real sum = literal(0.0);
  if (shape.terms != 0) sum = destination[written.index + k];
  return sum + outer * nearest_whole(inner * source[read.index + k]);
}

PORTABLE void put_point(Place line, u32 k, Complex z) {
  destination[line.index + 2 * k] = z.x;
  destination[line.index + 2 * k + 1] = z.y;
}

PORTABLE void sweep_output(u32 kind, Place read, Place written, u32 k) {
  if (kind == MIX) put_point(written, k, mixed_bin(read, k));
  if (kind == REVERSE) destination[written.index + k] = reversed(read, k);
  if (kind == OVERLAP_ADD) destination[written.index + k] = overlapped(read, k);
  if (kind == ADD_ROUNDED) destination[written.index + k] = plus_rounded(read, written, k);
}

PORTABLE void sweep_index(u32 index) {
  const u32 line = index / shape.width;
  sweep_output(shape.kind, locate(input, line), locate(output, line), index - line * shape.width);
}

#if JIT
PARAMETER(u32, outputs);

void sweep() {
  const u32 index = group_index * THREADS + thread_index;
  if (index < outputs) sweep_index(index);
}
#endif
