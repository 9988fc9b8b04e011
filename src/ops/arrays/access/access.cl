// How the kernels of scans and reductions read and write arrays of any layout and dtype.
//
// They work on Elements, which have 64 bits if WIDE and are floats if FLOATS. FROM_WIDE and FROM_FLOATS say
// the same of the source, and FROM_FIELDS that its elements are cut out of words. TO_FIELDS: the
// destination's have 8 or 16 bits. MANY_AXES: slabs or lines run over several axes. All else is a parameter,
// since each set of macros is a program to compile.
#include "math/conversions.cl"

#if WIDE
#define Element u64
#else
#define Element u32
#endif

// A KernelLayout. Negative strides wrap around.
typedef struct {
  u32 first;
  u32 slab_stride;
  u32 along_stride;
  u32 column_stride;
#if MANY_AXES
  u32 slab_period1;
  u32 slab_jump1;
  u32 slab_period2;
  u32 slab_jump2;
  u32 slab_period3;
  u32 slab_jump3;
  u32 along_period1;
  u32 along_jump1;
  u32 along_period2;
  u32 along_jump2;
  u32 along_period3;
  u32 along_jump3;
#endif
} Layout;

// All threads skip the same divisions.
u32 jumped(u32 index, u32 period, u32 jump) {
  if (jump == 0) return 0;
  return index / period * jump;
}

u32 index_in(Layout strides, u32 slab, u32 along, u32 column) {
  u32 index = strides.first + slab * strides.slab_stride + along * strides.along_stride +
              column * strides.column_stride;
#if MANY_AXES
  index += jumped(slab, strides.slab_period1, strides.slab_jump1);
  index += jumped(slab, strides.slab_period2, strides.slab_jump2);
  index += jumped(slab, strides.slab_period3, strides.slab_jump3);
  index += jumped(along, strides.along_period1, strides.along_jump1);
  index += jumped(along, strides.along_period2, strides.along_jump2);
  index += jumped(along, strides.along_period3, strides.along_jump3);
#endif
  return index;
}

#if FROM_WIDE
BUFFER(u64, source);
#else
BUFFER(u32, source);
#endif
PARAMETER(Layout, source_layout);
// A word holds 2^source_packing fields.
PARAMETER(u32, source_packing);
// Of an integer's highest word, or 0 if it has no sign.
PARAMETER(u32, sign_bit);
// 1 for bool, where any byte but 0 is true.
PARAMETER(u32, greatest_field);
PARAMETER(u32, from_bfloat16);

#if FROM_FIELDS
// A scan in place may be writing the other fields of the word, which are dropped.
u32 field_at(u32 index) {
  const u32 bits = 32 >> source_packing;
  return (source[index >> source_packing] >> ((index * bits) & 31)) & (ALL_ONES >> (32 - bits));
}
#endif

Element load_element(u32 index) {
#if FROM_FLOATS && FROM_FIELDS
  const u32 field = field_at(index);
  const u32 value = select(widen_float16(field), widen_bfloat16(field), from_bfloat16 != 0);
#elif FROM_FIELDS
  const u64 value = subtract64(widen(min(field_at(index), greatest_field) ^ sign_bit), widen(sign_bit));
#elif FROM_WIDE
  const u64 value = source[index];
#else
  const u32 value = source[index];
#endif

#if FROM_FLOATS && FROM_WIDE && !WIDE
  return round_to_float32(value);
#elif FROM_FLOATS && !FROM_WIDE && WIDE
  return widen_float32(value);
#elif !FROM_FLOATS && FLOATS && WIDE
  return integer_to_float64(value, sign_bit != 0);
#elif !FROM_FLOATS && FLOATS
  return integer_to_float32(value, sign_bit != 0);
#elif !FROM_FLOATS && (FROM_WIDE || FROM_FIELDS) && !WIDE
  return value.x;
#else
  return value;
#endif
}

#if TO_FIELDS
BUFFER(u16, destination);
#else
BUFFER(Element, destination);
#endif
// The same array, if it is one of bytes.
BUFFER(u8, destination_bytes);
PARAMETER(Layout, destination_layout);
PARAMETER(u32, to_bytes);
PARAMETER(u32, to_bfloat16);

void store_element(u32 index, Element element) {
#if TO_FIELDS && FLOATS
  destination[index] = select(round_to_float16(element), round_to_bfloat16(element), to_bfloat16 != 0);
#elif TO_FIELDS
  if (to_bytes != 0) {
    destination_bytes[index] = element;
  } else {
    destination[index] = element;
  }
#else
  destination[index] = element;
#endif
}
