// The rules of binning.hpp, of which the host defines one: COUNT, VOXEL, HISTOGRAM, LATEST or MEAN.
#include "math/decay.cl"
#include "math/floats.cl"
#include "ops/events/survey.cl"

PARAMETER(u32, channels);
PARAMETER(u32, output_bytes);
PARAMETER(u32, float_output);
PARAMETER(u32, steps);
PARAMETER(u32, cutoff);
PARAMETER(u32, exact);
PARAMETER(u64, horizon);
PARAMETER(u32, age_left);
PARAMETER(u32, age_right);
PARAMETER(u32, decay_factor);

// A cell is a signed low word, then a count of 2^32: a sum that hovers around zero leaves the second alone.
u64 cell_of(u32 low, u32 high) { return add64(widen_signed(low), make64(0, high)); }

// The top bit tells whether adding `amount` made a signed word wrap.
u32 wrap_flag(u32 before, u32 amount) { return (before ^ (before + amount)) & (amount ^ (before + amount)); }

// What the word lost by that, in units of 2^32.
u32 wraps(u32 before, u32 amount) {
  return select(0, select(1, ALL_ONES, amount >= SIGN), wrap_flag(before, amount) >= SIGN);
}

// What goes to the second word, once the first held `before`.
u32 carried(u32 before, u64 amount) { return amount.y + (amount.x >> 31) + wraps(before, amount.x); }

// An amount for a plane, and one for the plane NEXT_PLANE on.
typedef struct {
  u32 plane;
  u64 first;
  u64 second;
} Shares;

#if MEAN
#define NEXT_PLANE 2
#else
#define NEXT_PLANE 1
#endif

// The bin in `plane`, and the next bin's share in `second`.
Shares position_of(u64 offset, u64 whole, f32 inverse) {
  // There are few bins, so a float quotient is off by one at most.
  const u64 scaled = multiply64(offset, steps);
  Shares place;
  place.plane = u32((f32(scaled.y) * 4294967296.0f + f32(scaled.x)) * inverse);
  place.second = subtract64(scaled, multiply64(whole, place.plane));
  if (is_negative64(place.second)) {
    place.plane--;
    place.second = add64(place.second, whole);
  } else if (!less64(place.second, whole)) {
    place.plane++;
    place.second = subtract64(place.second, whole);
  }
  place.first = subtract64(whole, place.second);
  return place;
}

u32 digits_of(u32 bits) { return (bits & (F32_ONE_PLACE - 1)) | F32_ONE_PLACE; }

// The whole part of float(offset) / float(whole) * float(steps).
u32 rounded_bin(u64 offset, u64 whole) {
  if (is_zero64(offset)) return 0;
  const u32 dividend = to_f32(offset);
  const u32 divisor = to_f32(whole);
  const u32 quotient = short_quotient(digits_of(dividend), digits_of(divisor));
  const u32 product = to_f32(multiply64(widen(digits_of(quotient)), steps));
  const u32 shift = 300 + (divisor >> 23) - (dividend >> 23) - (quotient >> 23) - (product >> 23);
  return digits_of(product) >> min(shift, 31);
}

u32 exponent_of(u64 age) {
  const u64 bounded = select(horizon, age, less64(age, horizon));
  return multiply_high(shift_right64(bounded, age_right).x << age_left, decay_factor);
}

Shares shares_of(u64 offset, bool is_on, u64 whole, f32 inverse) {
#if VOXEL
  Shares shares = position_of(offset, whole, inverse);
  shares.first =
      select(widen(0), select(negate64(shares.first), shares.first, is_on), shares.plane < channels);
  shares.second =
      select(widen(0), select(negate64(shares.second), shares.second, is_on), shares.plane + 1 < channels);
#else
  Shares shares;
  shares.plane = select(channels - 1, 0, is_on);
  shares.first = widen(1);
  shares.second = widen(0);
#endif
#if HISTOGRAM
  if (exact != 0) {
    shares.plane = position_of(offset, whole, inverse).plane;
  } else {
    shares.plane = rounded_bin(offset, whole);
  }
  shares.plane = min(shares.plane, steps - 1) + select(0, steps, is_on);
#elif LATEST
  shares.first = widen(~SIGN - exponent_of(negate64(offset)));
#elif MEAN
  shares.first = widen(decay_weight(exponent_of(negate64(offset))));
  shares.second = widen(1);
#endif
  return shares;
}

// `divisor` is a voxel's span, or the events of a mean.
u64 finish_cell(u64 cell, u64 divisor) {
  if (is_zero64(cell)) return cell;
#if VOXEL
  return widen((cell.y & SIGN) |
               quotient_by_way_of_f64(select(cell, negate64(cell), is_negative64(cell)), divisor));
#elif HISTOGRAM
  return select(widen(cutoff), cell, less64(cell, widen(cutoff)));
#elif LATEST
  return widen(decay_bits(~SIGN - cell.x));
#elif MEAN
  return widen(quotient_by_way_of_f64(cell, divisor) - (30 << 23));
#else
  if (float_output == 0) return cell;
  if (output_bytes == 8) return to_f64(cell);
  return widen(to_f32(cell));
#endif
}
