// Floats by their bits, rounded to nearest even whatever a device's own arithmetic does.
#include "math/wide.cl"

#define F32_ONE_PLACE 0x00800000
#define F32_INFINITY 0x7F800000
#define F64_INFINITY 0x7FF00000

// From a float below 2^-95 to its count of the smallest subnormal, as a float.
#define TO_UNITS 0x4A800000

f32 in_units(u32 bits) {
  const u32 of_subnormal = (bits & SIGN) | as_uint(f32(bits & ~SIGN));
  return as_float(select(bits + TO_UNITS, of_subnormal, (bits & F32_INFINITY) == 0));
}

// For adders that flush subnormals. Those matter only if both terms are tiny, and then their sum is
// found in larger units. The branch also keeps a compiler from regrouping a chain of sums.
u32 add_keeping_subnormals(u32 a, u32 b) {
  if (((a | b) & 0x70000000) != 0) return as_uint(as_float(a) + as_float(b));
  const u32 sum = as_uint(in_units(a) + in_units(b));
  const u32 magnitude = sum & ~SIGN;
  if (magnitude >= TO_UNITS + F32_ONE_PLACE) return sum - TO_UNITS;
  return select((sum & SIGN) | u32(as_float(magnitude)), a & b & SIGN, magnitude == 0);
}

// Drops 1 to 63 bits.
u64 round_off(u64 a, u32 bits) {
  const u64 kept = shift_right64(a, bits);
  const u64 dropped = shift_left64(a, 64 - bits);
  const bool is_past_half = less64(make64(0, SIGN), make64(dropped.x | (kept.x & 1), dropped.y));
  return add64(kept, widen(u32(is_past_half)));
}

// The leading `digits` bits of a number that is not 0; rounding may carry into one more.
u64 significand(u64 a, u32 digits) { return round_off(shift_left64(a, leading_zeros64(a)), 64 - digits); }

// The leading one of the significand, and any carry, land in the exponent.
u32 to_f32(u64 a) {
  if (is_zero64(a)) return 0;
  return ((189 - leading_zeros64(a)) << 23) + significand(a, 24).x;
}

u64 to_f64(u64 a) {
  if (is_zero64(a)) return a;
  return add64(make64(0, (1085 - leading_zeros64(a)) << 20), significand(a, 53));
}

// Of numbers below 2^24. The device's own quotient is near enough for one remainder to correct it.
u32 short_quotient(u32 dividend, u32 divisor) {
  const u32 above = dividend << (clz(dividend) - 8);
  const u32 below = divisor << (clz(divisor) - 8);
  const u32 too_low = u32(f32(above) / f32(below) * 67108864.0f) - 64;
  const u32 rest = (above << 26) - too_low * below;
  const u32 quotient = too_low + rest / below;
  const u32 digits = (quotient << clz(quotient)) | u32(rest % below != 0);
  const u32 rounded = (digits >> 8) + u32((digits & 0xFF) + ((digits >> 8) & 1) > 0x80);
  return ((131 + clz(divisor) - clz(dividend) - clz(quotient)) << 23) + rounded;
}

// Below 2^28 a divisor leaves no quotient so near a tie that rounding twice could differ from rounding once.
u32 small_quotient(u32 dividend, u32 divisor) {
  u32 quotient = dividend / divisor;
  u32 rest = dividend % divisor;
  u32 scale = 0;
  while (quotient < (1 << 25)) {
    const u32 bits = min(clz(divisor), clz(quotient));
    quotient = (quotient << bits) | ((rest << bits) / divisor);
    rest = (rest << bits) % divisor;
    scale += bits;
  }
  return to_f32(widen(quotient | u32(rest != 0))) - (scale << 23);
}

// float(double(dividend) / double(divisor)), of positive integers.
u32 quotient_by_way_of_f64(u64 dividend, u64 divisor) {
  if ((dividend.y | divisor.y | ((dividend.x | divisor.x) >> 24)) == 0)
    return short_quotient(dividend.x, divisor.x);
  if ((dividend.y | divisor.y) == 0 && divisor.x < (1 << 28)) return small_quotient(dividend.x, divisor.x);
  const u64 twice_divisor = shift_left64(significand(divisor, 53), 1);
  u64 rest = significand(dividend, 53);
  u64 quotient = widen(0);
  for (u32 bit = 0; bit < 58; bit++) {
    const bool fits = !less64(rest, twice_divisor);
    quotient = shift_left64(quotient, 1) | widen(u32(fits));
    rest = shift_left64(select(rest, subtract64(rest, twice_divisor), fits), 1);
  }
  quotient = quotient | widen(u32(!is_zero64(rest)));
  const u32 scale = 45 + leading_zeros64(quotient) + leading_zeros64(dividend) - leading_zeros64(divisor);
  return to_f32(significand(quotient, 53)) - (scale << 23);
}

u32 signed_quotient_by_way_of_f64(u64 dividend, u64 divisor) {
  return (dividend.y & SIGN) |
         quotient_by_way_of_f64(select(dividend, negate64(dividend), is_negative64(dividend)), divisor);
}

// The whole part of a product below 2^17, or a neighbour of that.
u32 rough_product(u64 a, f32 factor) { return u32((f32(a.y) * 4294967296.0f + f32(a.x)) * factor); }

u32 f32_digits(u32 bits) { return (bits & (F32_ONE_PLACE - 1)) | F32_ONE_PLACE; }

// The whole part of float(dividend) / float(divisor) * float(factor), for a quotient of at most 1.
u32 scaled_quotient_in_f32(u64 dividend, u64 divisor, u32 factor) {
  if (is_zero64(dividend)) return 0;
  const u32 above = to_f32(dividend);
  const u32 below = to_f32(divisor);
  const u32 quotient = short_quotient(f32_digits(above), f32_digits(below));
  const u32 product = to_f32(multiply64(widen(f32_digits(quotient)), factor));
  const u32 shift = 300 + (below >> 23) - (above >> 23) - (quotient >> 23) - (product >> 23);
  return f32_digits(product) >> min(shift, 31);
}
