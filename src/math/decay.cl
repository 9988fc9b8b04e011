// 2^-exponent in integer arithmetic. An exponent counts units of 2^-23.

// For the exponent's fraction, in units of 2^-31: a least-squares polynomial, within 5e-9.
PORTABLE u32 decay_of_fraction(u32 exponent) {
  const u32 fraction = exponent << 9;
  u32 sum = 0x0053B22C - multiply_high(fraction, 0x0007325C);
  sum = 0x0273F3B7 - multiply_high(fraction, sum);
  sum = 0x0E34BA7D - multiply_high(fraction, sum);
  sum = 0x3D7F5CFA - multiply_high(fraction, sum);
  sum = 0xB172165E - multiply_high(fraction, sum);
  return 0x80000000 - (multiply_high(fraction, sum) >> 1);
}

// The bits of a float32, which is 0 from 2^-126 down.
PORTABLE u32 decay_bits(u32 exponent) {
  const u32 halvings = exponent >> 23;
  return select(0, ((125 - halvings) << 23) + ((decay_of_fraction(exponent) + 64) >> 7), halvings < 126);
}

// In units of 2^-30.
PORTABLE u32 decay_weight(u32 exponent) {
  return (((decay_of_fraction(exponent) >> min(exponent >> 23, 31)) + 1) >> 1) * u32(exponent < (31 << 23));
}
