// The ExactSum of exact_sum.hpp, in integers alone.
#include "ops/arrays/access/access.cl"

#if WIDE
#define FRACTION_BITS 52
#define TOP_INFINITY F64_INFINITY
#define TERM_DIGITS 5
#else
#define FRACTION_BITS 23
#define TOP_INFINITY F32_INFINITY
#define TERM_DIGITS 3
#endif

#define SUM_WORDS (2 * LIMBS + 2)
#define PLUS_INFINITY 1
#define MINUS_INFINITY 2
#define NOT_A_NUMBER 3

BUFFER(atomic_u32, sums);
PARAMETER(u32, first_line);
PARAMETER(u32, lines);
PARAMETER(u32, length);
PARAMETER(u32, inner);

// A term is cut at every 16th bit, so that 2^15 digits add up in a word. Threads use different copies
// of the digits, since most terms fall on the same few.
SHARED(atomic_u32, digit_sums, 2 * LIMBS * COPIES);
PRIVATE(u64, limbs, LIMBS);

typedef struct {
  u64 integer;
  u32 shift;
  u32 is_negative;
  u32 special;
} Parts;

Parts parts_of(Element term) {
#if WIDE
  const u32 top = term.y;
  const u64 fraction = make64(term.x, top & ~(SIGN | TOP_INFINITY));
#else
  const u32 top = term;
  const u64 fraction = widen(top & ~(SIGN | TOP_INFINITY));
#endif
  const u32 exponent = (top & TOP_INFINITY) >> (FRACTION_BITS % 32);
  Parts parts;
  parts.integer = fraction | shift_left64(widen(min(exponent, 1)), FRACTION_BITS);
  parts.shift = max(exponent, 1) - 1;
  parts.is_negative = top >> 31;
  parts.special = 0;
  if ((top & TOP_INFINITY) == TOP_INFINITY)
    parts.special = select(NOT_A_NUMBER, PLUS_INFINITY + parts.is_negative, is_zero64(fraction));
  return parts;
}

// Digit `shift / 16 + k` of the term, with its sign.
u32 digit_of(Parts parts, u32 k) {
  const u32 lowest = parts.integer.x << (parts.shift % 16);
  const u32 higher =
      shift_right64(shift_right64(parts.integer, 16 - parts.shift % 16), 16 * (max(k, 1) - 1)).x;
  const u32 digit = select(higher, lowest, k == 0) & 0xFFFF;
  return select(digit, 0 - digit, parts.is_negative != 0);
}

Element term_of(u32 line, u32 along) {
  return load_element(index_in(source_layout, line / inner, along, line % inner));
}

void store_sum(u32 line, Element sum) {
  store_element(index_in(destination_layout, line / inner, 0, line % inner), sum);
}

// Each group adds SHARE terms of one line to its sum.
#define IN_FLIGHT 8
PRIVATE(Element, loaded, IN_FLIGHT);

void add_long_lines() {
  for (u32 i = thread_index; i < 2 * LIMBS * COPIES; i += THREADS) atomic_put(&digit_sums[i], 0);
  sync_group();
  const u32 line = group_index % lines;
  const u32 first = group_index / lines * SHARE;
  const u32 end = min(length, first + SHARE);
  u32 specials = 0;
  for (u32 i = first + thread_index; i < end; i += IN_FLIGHT * THREADS) {
#pragma unroll
    for (u32 j = 0; j < IN_FLIGHT; j++) loaded[j] = term_of(first_line + line, min(i + j * THREADS, end - 1));
#pragma unroll
    for (u32 j = 0; j < IN_FLIGHT; j++) {
      if (i + j * THREADS < end) {
        const Parts parts = parts_of(loaded[j]);
        specials |= parts.special;
#pragma unroll
        for (u32 k = 0; k < TERM_DIGITS; k++)
          atomic_add(&digit_sums[(parts.shift / 16 + k) * COPIES + thread_index % COPIES],
                     digit_of(parts, k));
      }
    }
  }
  if (specials != 0) atomic_or(&sums[line * SUM_WORDS + 2 * LIMBS], specials);
  sync_group();

  for (u32 limb = thread_index; limb < LIMBS; limb += THREADS) {
    u64 amount = widen(0);
    for (u32 i = 0; i < 2 * COPIES; i++) {
      const u64 digit = widen_signed(atomic_get(&digit_sums[2 * limb * COPIES + i]));
      amount = add64(amount, shift_left64(digit, i / COPIES * 16));
    }
    if (!is_zero64(amount)) {
      const u32 before = atomic_add(&sums[line * SUM_WORDS + 2 * limb], amount.x);
      atomic_add(&sums[line * SUM_WORDS + 2 * limb + 1], amount.y + u32(before + amount.x < before));
    }
  }
}

void carry() {
  for (u32 limb = 0; limb + 1 < LIMBS; limb++) {
    limbs[limb + 1] = add64(limbs[limb + 1], widen_signed(limbs[limb].y));
    limbs[limb] = widen(limbs[limb].x);
  }
}

// Of a carried, non-negative sum: the 64 bits from bit `first` up. The top limbs are beyond any float.
u64 window(u32 first) {
  const u32 limb = min(first / 32, LIMBS - 3);
  const u64 upper = make64(limbs[limb + 1].x, limbs[limb + 2].x);
  return widen(limbs[limb].x >> (first % 32)) | shift_left64(upper, 32 - first % 32);
}

u64 rounded_magnitude(u64 infinity) {
  u32 top = LIMBS - 1;
  while (top > 0 && limbs[top].x == 0) top--;
  const u32 width = 32 * top + 32 - clz(limbs[top].x);
  if (width <= FRACTION_BITS + 1) return window(0);
  const u32 dropped = width - FRACTION_BITS - 1;
  if (dropped >= (TOP_INFINITY >> (FRACTION_BITS % 32))) return infinity;

  const u32 halfway = dropped - 1;
  u32 below = limbs[halfway / 32].x & ((1 << (halfway % 32)) - 1);
  for (u32 limb = 0; limb < halfway / 32; limb++) below |= limbs[limb].x;
  const u64 kept = window(dropped);
  const u32 up = window(halfway).x & (u32(below != 0) | kept.x) & 1;
  const u64 bits = add64(shift_left64(widen(dropped), FRACTION_BITS), add64(kept, widen(up)));
  return select(infinity, bits, less64(bits, infinity));
}

Element rounded(u32 specials) {
  carry();
  bool is_negative = is_negative64(limbs[LIMBS - 1]);
  if (is_negative) {
    for (u32 limb = 0; limb < LIMBS; limb++) limbs[limb] = negate64(limbs[limb]);
    carry();
  }
  const u64 infinity = shift_left64(widen(TOP_INFINITY), FRACTION_BITS / 32 * 32);
  u64 bits = rounded_magnitude(infinity);
  if (specials != 0) {
    bits = infinity | shift_left64(widen(u32(specials == NOT_A_NUMBER)), FRACTION_BITS - 1);
    is_negative = specials == MINUS_INFINITY;
  }
#if WIDE
  return make64(bits.x, bits.y | select(0, SIGN, is_negative));
#else
  return bits.x | select(0, SIGN, is_negative);
#endif
}

// Returns the specials.
u32 load_sum(u32 line) {
  const u32 first = line * SUM_WORDS;
  for (u32 limb = 0; limb < LIMBS; limb++)
    limbs[limb] = make64(atomic_get(&sums[first + 2 * limb]), atomic_get(&sums[first + 2 * limb + 1]));
  return atomic_get(&sums[first + 2 * LIMBS]);
}

void round_sums() {
  const u32 line = group_index * THREADS + thread_index;
  if (line < lines) store_sum(first_line + line, rounded(load_sum(line)));
}

void carry_sum() {
  if (thread_index != 0) return;
  load_sum(0);
  carry();
  for (u32 limb = 0; limb < LIMBS; limb++) {
    atomic_put(&sums[2 * limb], limbs[limb].x);
    atomic_put(&sums[2 * limb + 1], limbs[limb].y);
  }
}

void sum_short_lines() {
  const u32 line = group_index * THREADS + thread_index;
  if (line >= lines) return;
  for (u32 limb = 0; limb < LIMBS; limb++) limbs[limb] = widen(0);
  u32 specials = 0;
  for (u32 i = 0; i < length; i++) {
    const Parts parts = parts_of(term_of(line, i));
    specials |= parts.special;
#pragma unroll
    for (u32 k = 0; k < TERM_DIGITS; k++) {
      const u32 digit = parts.shift / 16 + k;
      limbs[digit / 2] =
          add64(limbs[digit / 2], shift_left64(widen_signed(digit_of(parts, k)), digit % 2 * 16));
    }
  }
  store_sum(line, rounded(specials));
}
