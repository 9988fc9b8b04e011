// The conversions of kernels.hpp. Each thread writes one Output, which may be a word of several results.
#include "math/conversions.cl"

#if FROM8
#define Input u8
#elif FROM16
#define Input u16
#elif FROM32
#define Input u32
#else
#define Input u64
#endif

#if TO64
#define Output u64
#else
#define Output u32
#endif

BUFFER(Input, source);
BUFFER(Output, destination);
PARAMETER(u32, count);
// The source's sign bit, or 0 if it has none.
PARAMETER(u64, sign_bit);
// The bits of the greatest element that is a number.
PARAMETER(u64, greatest);
// A CastRange.
PARAMETER(u64, least);
PARAMETER(u64, most);

u64 extended(u64 bits) { return subtract64(bits ^ sign_bit, sign_bit); }

u64 converted(u64 bits) {
#if NONZERO
  return widen(u32(!is_zero64(bits)));
#elif POSITIVE
  return widen(u32(!is_zero64(bits) && !less64(greatest, bits)));
#elif CASTS
  const u64 raised = select(extended(bits), least, signed_less64(extended(bits), least));
  const u64 kept = select(raised, most, signed_less64(most, raised));
#if TO_FLOATS
  return widen(integer_to_float32(kept, !is_zero64(sign_bit)));
#else
  return make64(kept.x & (ALL_ONES >> (32 - 32 / PER_OUTPUT)), kept.y);
#endif
#elif HALVES && FROM16
  return widen(select(widen_float16(bits.x), widen_bfloat16(bits.x), BFLOAT != 0));
#elif HALVES
  return widen(select(round_to_float16(bits.x), round_to_bfloat16(bits.x), BFLOAT != 0));
#elif NARROW
  return widen(round_to_float32(bits));
#elif WIDEN_FLOATS
  return widen_float32(bits.x);
#elif WIDEN
  return integer_to_float64(extended(bits), !is_zero64(sign_bit));
#elif TO64
  return select(extended(bits), make64(ALL_ONES, ~SIGN), is_negative64(bits) && is_zero64(sign_bit));
#else
  return select(extended(bits), widen(0xFFFF), less64(widen(0xFFFF), extended(bits)));
#endif
}

u64 bits_at(u32 index) {
#if FROM64
  return source[index];
#else
  return widen(source[index]);
#endif
}

void convert() {
  const u32 index = group_index * THREADS + thread_index;
  if (index * PER_OUTPUT >= count) return;
#if TO64
  destination[index] = converted(bits_at(index));
#else
  u32 word = 0;
#pragma unroll
  for (u32 j = 0; j < PER_OUTPUT; j++)
    word |= converted(bits_at(min(index * PER_OUTPUT + j, count - 1))).x << (j * (32 / PER_OUTPUT));
  destination[index] = word;
#endif
}
