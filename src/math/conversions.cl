// Between the bits of integers and floats, rounded to nearest even.
#include "math/floats.cl"
#include "math/halves.cl"

u32 integer_to_float32(u64 integer, bool is_signed) {
  const bool negative = is_signed && is_negative64(integer);
  return to_f32(select(integer, negate64(integer), negative)) | select(0, SIGN, negative);
}

// These three need a device with float64.
u64 integer_to_float64(u64 integer, bool is_signed) {
  const f64 high = f64(integer.y) - select(0.0, 4294967296.0, is_signed && is_negative64(integer));
  return as_uint2(fma(high, 4294967296.0, f64(integer.x)));
}

u64 widen_float32(u32 bits) { return as_uint2(f64(as_float(bits))); }
u32 round_to_float32(u64 bits) { return as_uint(f32(as_double(bits))); }
