// The natural logarithm of a positive, normal float32, as k ln 2 + 2 atanh(s) with |s| below 0.18.
PORTABLE f32 natural_log(f32 value) {
  const u32 biased = (as_uint(value) + (0x3F800000 - 0x3F3504F3)) >> 23;
  const f32 reduced = as_float(as_uint(value) - ((biased - 127) << 23));
  // The small integer is placed in the low bits of 2^23.
  const f32 k = as_float(0x4B000000 | biased) - 8388735.0f;
  const f32 s = (reduced - 1.0f) / (reduced + 1.0f);
  const f32 square = s * s;
  const f32 tail = square * (0.6666667f + square * (0.4f + square * (0.2857143f + square * 0.2222222f)));
  // The first part of ln 2 is short enough for its product to be exact.
  return k * 0.693145751953125f + ((s + s) + (s * tail + k * 0.0000014286068f));
}
