// A tile is one word of bits. The chosen elements have BYTES bytes; with 0, their indices are written.
#include "math/wide.cl"

#if BYTES == 1
#define Element u8
#elif BYTES == 2
#define Element u16
#elif BYTES == 4
#define Element u32
#else
#define Element u64
#endif

BUFFER(u8, flags);
BUFFER(u32, bits);
BUFFER(u32, counts);
BUFFER(Element, elements);
BUFFER(Element, chosen);
PARAMETER(u32, size);
PARAMETER(u64, first_index);

u32 ones_in(u32 word) {
  const u32 twos = word - ((word >> 1) & 0x55555555);
  const u32 fours = (twos & 0x33333333) + ((twos >> 2) & 0x33333333);
  return (((fours + (fours >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24;
}

void mark_tiles() {
  const u32 tile = group_index * THREADS + thread_index;
  if (tile * 32 >= size) return;
  u32 word = 0;
  for (u32 bit = 0; bit < min(size - tile * 32, 32); bit++) word |= u32(flags[tile * 32 + bit] != 0) << bit;
  bits[tile] = word;
  counts[tile] = ones_in(word);
}

void gather_chosen() {
  const u32 index = group_index * THREADS + thread_index;
  if (index >= size) return;
  const u32 from_here = bits[index / 32] >> (index % 32);
  if ((from_here & 1) == 0) return;
  const u32 place = counts[index / 32] - ones_in(from_here);
#if BYTES == 0
  chosen[place] = add64(first_index, widen(index));
#else
  chosen[place] = elements[index];
#endif
}
