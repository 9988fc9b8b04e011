// Uniform numbers that depend on the seed, the row and the column alone. Philox gives two columns their
// 52 bits k each, and the number is (k + 1/2) / 2^52.
#if JIT
#include "math/philox.cl"
#include "math/reals.cl"
#endif

BUFFER(real, uniforms);
PARAMETER(u32, columns);
PARAMETER(u32, seed_low);
PARAMETER(u32, seed_high);
PARAMETER(u32, start_low);
PARAMETER(u32, start_high);

PORTABLE real uniform_of(u32 high, u32 low) {
  return (real(high) * literal(1048576.0) + (real(low >> 12) + literal(0.5))) *
         literal(2.220446049250313e-16);
}

PORTABLE void draw_two(u32 row, u32 couple) {
  const u32 low = start_low + row;
  const Quad bits = philox(make_quad(low, start_high + u32(low < row), couple, 0), seed_low, seed_high);
  const u32 place = row * columns + 2 * couple;
  uniforms[place] = uniform_of(bits.x, bits.y);
  if (2 * couple + 1 < columns) uniforms[place + 1] = uniform_of(bits.z, bits.w);
}

PORTABLE void draw_at(u32 index) {
  const u32 couples = (columns + 1) / 2;
  draw_two(index / couples, index % couples);
}

#if JIT
PARAMETER(u32, draws);

void draw() {
  const u32 index = group_index * THREADS + thread_index;
  if (index < draws) draw_at(index);
}
#endif
