// float16 and bfloat16 to and from float32, all as bits. Rounding is to nearest even.

PORTABLE u32 widen_float16(u32 bits) {
  const u32 magnitude = bits & 0x7FFF;
  const u32 normal = (magnitude << 13) + select(0x38000000, 0x70000000, magnitude >= 0x7C00);
  const u32 subnormal = as_uint(f32(magnitude) * 0x1p-24f);
  return ((bits & 0x8000) << 16) | select(normal, subnormal, magnitude < 0x400);
}

PORTABLE u32 widen_bfloat16(u32 bits) { return bits << 16; }

// Drops 1 to 25 bits.
PORTABLE u32 round_bits_off(u32 value, u32 bits) {
  return (value + (u32(1) << (bits - 1)) - 1 + ((value >> bits) & 1)) >> bits;
}

PORTABLE u32 round_to_float16(u32 bits) {
  const u32 magnitude = bits & 0x7FFFFFFF;
  const u32 normal = min(round_bits_off(magnitude - 0x38000000, 13), 0x7C00);
  const u32 subnormal =
      round_bits_off((magnitude & 0x7FFFFF) | 0x800000, min(126 - min(magnitude >> 23, 112), 25));
  const u32 number = select(normal, subnormal, magnitude < 0x38800000);
  return ((bits >> 16) & 0x8000) | select(number, 0x7E00, magnitude > 0x7F800000);
}

PORTABLE u32 round_to_bfloat16(u32 bits) {
  return select(round_bits_off(bits, 16), (bits >> 16) | 0x40, (bits & 0x7FFFFFFF) > 0x7F800000);
}
