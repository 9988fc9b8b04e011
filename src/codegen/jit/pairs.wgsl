// A Code's 64-bit integers as pairs of words: `x` is the low one and `y` the high. Nothing here loops, so
// nothing counts against a software adapter's turns.

fn sign_word(word: u32) -> u32 { return u32(i32(word) >> 31u); }
fn widen_signed(word: u32) -> U64 { return U64(word, sign_word(word)); }

fn less64(a: U64, b: U64) -> bool { return select((b.y > a.y), (b.x > a.x), a.y == b.y); }
fn signed_less64(a: U64, b: U64) -> bool { return select((i32(b.y) > i32(a.y)), (b.x > a.x), a.y == b.y); }

fn add64(a: U64, b: U64) -> U64 {
  let low = a.x + b.x;
  return U64(low, a.y + b.y + u32(a.x > low));
}

fn subtract64(a: U64, b: U64) -> U64 { return U64(a.x - b.x, a.y - b.y - u32(b.x > a.x)); }

// `sign` is all ones or all zeros.
fn with_sign(a: U64, sign: u32) -> U64 { return subtract64(a ^ U64(sign), U64(sign)); }
fn magnitude(a: U64) -> U64 { return with_sign(a, sign_word(a.y)); }

fn multiply64(a: U64, b: U64) -> U64 { return U64(a.x * b.x, high_product(a.x, b.x) + a.x * b.y + a.y * b.x); }

fn shift_left64(a: U64, bits: u32) -> U64 {
  let within = bits & 31u;
  let low = a.x << within;
  return select(U64(low, (a.y << within) | ((a.x >> 1u) >> (31u - within))), U64(0u, low), bits >= 32u);
}

fn shift_right64(a: U64, bits: u32) -> U64 {
  let within = bits & 31u;
  let high = a.y >> within;
  return select(U64((a.x >> within) | ((a.y << 1u) << (31u - within)), high), U64(high, 0u), bits >= 32u);
}

fn signed_shift_right64(a: U64, bits: u32) -> U64 {
  let sign = U64(sign_word(a.y));
  return shift_right64(a ^ sign, bits) ^ sign;
}

// One digit of long division in base 2^16, by a divisor whose top bit is set. The first guess is at most two
// too large (Knuth, Algorithm D).
fn quotient_digit(top: u32, next: u32, divisor: u32) -> u32 {
  let guess = top / (divisor >> 16u);
  let left = ((top - guess * (divisor >> 16u)) << 16u) | next;
  let needed = guess * (divisor & 0xFFFFu);
  return guess - select(0u, select(1u, 2u, needed - left > divisor), needed > left);
}

// For a quotient that fits a word.
fn short_quotient(dividend: U64, divisor: u32) -> u32 {
  let zeros = countLeadingZeros(divisor);
  let a = shift_left64(dividend, zeros);
  let b = divisor << zeros;
  let high = quotient_digit(a.y, a.x >> 16u, b);
  return (high << 16u) | quotient_digit(((a.y << 16u) | (a.x >> 16u)) - high * b, a.x & 0xFFFFu, b);
}

fn divide64(a: U64, b: U64) -> U64 {
  if (a.y | b.y) == 0u { return U64(a.x / b.x, 0u); }
  if b.y == 0u { return U64(short_quotient(U64(a.x, a.y % b.x), b.x), a.y / b.x); }
  // The divisor's leading word gives the quotient or one more.
  let zeros = countLeadingZeros(b.y);
  let guess = short_quotient(shift_right64(a, 1u), shift_left64(b, zeros).y) >> (31u - zeros);
  let least = U64(max(guess, 1u) - 1u, 0u);
  return U64(least.x + u32(!less64(subtract64(a, multiply64(least, b)), b)), 0u);
}

fn signed_divide64(a: U64, b: U64) -> U64 {
  return with_sign(divide64(magnitude(a), magnitude(b)), sign_word(a.y ^ b.y));
}

// Rounded to nearest even. The leading one of the digits, and any carry, land in the exponent.
fn to_float(a: U64) -> f32 {
  let zeros = select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u);
  let raised = shift_left64(a, zeros & 63u);
  let digits = raised.y >> 8u;
  let dropped = (raised.y & 0xFFu) | u32(raised.x != 0u) | (digits & 1u);
  return as_float(select(((189u - zeros) << 23u) + digits + u32(dropped > 0x80u), 0u, zeros == 64u));
}

fn signed_to_float(a: U64) -> f32 { return as_float(as_uint(to_float(magnitude(a))) | (a.y & 0x80000000u)); }

fn from_float(x: f32) -> U64 {
  let bits = as_uint(x);
  let exponent = (bits >> 23u) & 0xFFu;
  let whole = shift_right64(U64(0u, (bits << 8u) | 0x80000000u), (190u - exponent) & 63u);
  return with_sign(select(U64(0u), whole, exponent >= 127u), sign_word(bits));
}
