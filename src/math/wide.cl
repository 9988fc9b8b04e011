// 64-bit integers as pairs of words, which is all that WGSL has: `x` is the low one and `y` the high.
#define SIGN 0x80000000
#define ALL_ONES 0xFFFFFFFF

u64 widen(u32 word) { return make64(word, 0); }
u64 widen_signed(u32 word) { return make64(word, select(0, ALL_ONES, word >= SIGN)); }
u32 low_word(u64 a) { return a.x; }

bool is_zero64(u64 a) { return (a.x | a.y) == 0; }
bool is_negative64(u64 a) { return a.y >= SIGN; }
bool less64(u64 a, u64 b) { return select(a.y < b.y, a.x < b.x, a.y == b.y); }
bool signed_less64(u64 a, u64 b) { return less64(a ^ make64(0, SIGN), b ^ make64(0, SIGN)); }

u64 add64(u64 a, u64 b) {
  const u32 low = a.x + b.x;
  return make64(low, a.y + b.y + u32(low < a.x));
}

u64 subtract64(u64 a, u64 b) { return make64(a.x - b.x, a.y - b.y - u32(a.x < b.x)); }
u64 negate64(u64 a) { return subtract64(widen(0), a); }

u64 multiply64(u64 a, u32 factor) { return make64(a.x * factor, a.y * factor + multiply_high(a.x, factor)); }

// Shifts are by less than 64.
u64 shift_left64(u64 a, u32 bits) {
  if (bits >= 32) return make64(0, a.x << (bits & 31));
  return make64(a.x << bits, (a.y << bits) | ((a.x >> 1) >> (31 - bits)));
}

u64 shift_right64(u64 a, u32 bits) {
  if (bits >= 32) return widen(a.y >> (bits & 31));
  return make64((a.x >> bits) | ((a.y << 1) << (31 - bits)), a.y >> bits);
}

u32 leading_zeros64(u64 a) { return select(clz(a.y), 32 + clz(a.x), a.y == 0); }
