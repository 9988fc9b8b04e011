// A strided copy of up to four axes, an element to a thread. Negative strides wrap around.
#if BITS8
#define Element u8
#elif BITS16
#define Element u16
#elif BITS32
#define Element u32
#elif BITS64
#define Element u64
#else
#define Element Quad
#endif

BUFFER(Element, source);
BUFFER(Element, destination);
PARAMETER(u32, count);
PARAMETER(u32, extent1);
PARAMETER(u32, extent2);
PARAMETER(u32, extent3);
PARAMETER(u32, to_first);
PARAMETER(u32, to0);
PARAMETER(u32, to1);
PARAMETER(u32, to2);
PARAMETER(u32, to3);
PARAMETER(u32, from_first);
PARAMETER(u32, from0);
PARAMETER(u32, from1);
PARAMETER(u32, from2);
PARAMETER(u32, from3);

void copy_elements() {
  const u32 index = group_index * THREADS + thread_index;
  if (index >= count) return;
  const u32 row = index / extent3;
  const u32 plane = row / extent2;
  const u32 i0 = plane / extent1;
  const u32 i1 = plane - i0 * extent1;
  const u32 i2 = row - plane * extent2;
  const u32 i3 = index - row * extent3;
  destination[to_first + i0 * to0 + i1 * to1 + i2 * to2 + i3 * to3] =
      source[from_first + i0 * from0 + i1 * from1 + i2 * from2 + i3 * from3];
}
