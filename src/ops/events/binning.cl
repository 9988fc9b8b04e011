// The representations as mathematics: what an event gives to the integer cells of its pixel, and what
// becomes of a cell. One of COUNT, VOXEL, HISTOGRAM, LATEST and MEAN is 1, and the others are 0. binning.hpp
// explains the rules and the parameters.
#if JIT
#include "math/decay.cl"
#include "math/floats.cl"
#endif

PARAMETER(u32, channels);
PARAMETER(u32, on_plane);
PARAMETER(u32, off_plane);
PARAMETER(u32, steps);
PARAMETER(u32, cutoff);
PARAMETER(u32, exact);
PARAMETER(u64, horizon);
PARAMETER(u32, age_left);
PARAMETER(u32, age_right);
PARAMETER(u32, decay_factor);
PARAMETER(u32, output_bytes);
PARAMETER(u32, float_output);

typedef struct {
  u32 bin;
  u64 rest;  // The next bin's share of the span.
} Position;

// An amount for a plane, and one for the plane `next_plane()` on. What falls past the last bin is 0, and if
// all does, the plane is `channels`.
typedef struct {
  u32 plane;
  u64 first;
  u64 second;
} Shares;

PORTABLE u32 next_plane() { return select(1, 2, MEAN != 0); }

PORTABLE u32 plane_of(bool is_on) { return select(off_plane, on_plane, is_on); }

// There are few bins, so a float quotient is off by one at most.
PORTABLE Position position_of(u64 offset, u64 whole, f32 inverse) {
  const u64 scaled = multiply64(offset, steps);
  const u32 estimate = rough_product(scaled, inverse);
  const u64 rest = subtract64(scaled, multiply64(whole, estimate));
  const bool is_high = is_negative64(rest);
  const bool is_low = !signed_less64(rest, whole);
  Position position;
  position.bin = estimate + u32(is_low) - u32(is_high);
  position.rest = subtract64(add64(rest, select(widen(0), whole, is_high)), select(widen(0), whole, is_low));
  return position;
}

// An OFF event counts against the ON events, if it shares their planes.
PORTABLE Shares voxel_shares(u32 bin, u64 rest, bool is_on, u64 whole) {
  const u32 bins = channels - off_plane;
  const bool is_negative = plane_of(is_on) + u32(is_on) == 0;
  const u64 first = select(widen(0), subtract64(whole, rest), bin < bins);
  const u64 second = select(widen(0), rest, bin + 1 < bins);
  Shares shares;
  shares.plane = select(channels, plane_of(is_on) + bin, bin < bins);
  shares.first = select(first, negate64(first), is_negative);
  shares.second = select(second, negate64(second), is_negative);
  return shares;
}

PORTABLE u32 histogram_bin(u64 offset, u64 whole, f32 inverse) {
  if (exact != 0) return min(position_of(offset, whole, inverse).bin, steps - 1);
  return min(scaled_quotient_in_f32(offset, whole, steps), steps - 1);
}

// The exponent of decay.cl.
PORTABLE u32 exponent_of(u64 age) {
  const u64 bounded = select(horizon, age, less64(age, horizon));
  return multiply_high(low_word(shift_right64(bounded, age_right)) << age_left, decay_factor);
}

// The event is at `offset` from the origin of a time axis that is `whole` long, and has the age `-offset`.
PORTABLE Shares shares_of(u64 offset, bool is_on, u64 whole, f32 inverse) {
  if (VOXEL != 0) {
    const Position position = position_of(offset, whole, inverse);
    return voxel_shares(position.bin, position.rest, is_on, whole);
  }
  Shares shares;
  shares.plane = plane_of(is_on);
  shares.first = widen(1);
  shares.second = widen(MEAN);
  if (HISTOGRAM != 0) shares.plane += histogram_bin(offset, whole, inverse);
  if (LATEST != 0) shares.first = widen(0x7FFFFFFF - exponent_of(negate64(offset)));
  if (MEAN != 0) shares.first = widen(decay_weight(exponent_of(negate64(offset))));
  return shares;
}

// The bits of a cell in the output. `divisor` is a voxel's span, or the events of a mean.
PORTABLE u64 finish_cell(u64 cell, u64 divisor) {
  if (is_zero64(cell)) return cell;
  if (VOXEL != 0) return widen(signed_quotient_by_way_of_f64(cell, divisor));
  if (HISTOGRAM != 0) return select(widen(cutoff), cell, less64(cell, widen(cutoff)));
  if (LATEST != 0) return widen(decay_bits(0x7FFFFFFF - low_word(cell)));
  if (MEAN != 0) return widen(signed_quotient_by_way_of_f64(cell, divisor) - (30 << 23));
  if (float_output == 0) return cell;
  if (output_bytes == 8) return to_f64(cell);
  return widen(to_f32(cell));
}
