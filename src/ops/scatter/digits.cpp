#include "ops/scatter/digits.hpp"

#include <algorithm>

#include "isokern/math.hpp"

namespace isokern::detail::scatter {
namespace {

struct Encoding {
  explicit Encoding(DType dtype) : is_wide(dtype == DType::float64) {}

  bool is_wide;
  DType word = is_wide ? DType::int64 : DType::int32;
  int fraction_bits = is_wide ? 52 : 23;
  int bias = is_wide ? 1023 : 127;
  int64_t infinity = int64_t{2 * bias + 1} << fraction_bits;
  int64_t sign = is_wide ? INT64_MIN : INT32_MIN;
};

/// The leading bits of a positive number, with all lower ones in the last.
struct Leading {
  Traced bits;  ///< A uint64 with one of its two highest bits set, or 0.
  Traced end;   ///< The exponent just past its highest bit.

  /// Puts a digit in front.
  void raise(const Traced& digit, const Traced& place) {
    // A conversion may round up, and then leaves the highest bit clear.
    const Traced length = (digit.astype(DType::float32).bit_cast(DType::int32) >> 23) - 126;
    const Traced drop = (place + length - end).astype(DType::uint64);
    const Traced kept = bits >> drop;
    const Traced front = digit.astype(DType::uint64) << (64 - length).astype(DType::uint64);
    const Traced is_there = digit != 0;
    bits = where(is_there, front | kept | (kept << drop != bits), bits);
    end = where(is_there, place + length, end);
  }

  /// The bits of the nearest float.
  Traced rounded(const Encoding& encoding) const {
    const Traced is_short = bits >> 63 == 0;
    const Traced whole = where(is_short, bits << 1, bits);
    const Traced field = end - is_short + (encoding.bias - 1);
    const Traced dropped = (63 - encoding.fraction_bits + maximum(1 - field, 0)).astype(DType::uint64);
    const Traced halves = whole >> (dropped - 1);
    const Traced is_past_half = halves << (dropped - 1) != whole;
    const Traced significand = (halves >> 1) + (halves & (is_past_half | halves >> 1) & 1);
    // The leading bit adds one to the field, and a carry out of the significand another.
    const Traced lower_field = clip(field - 1, 0, 2 * encoding.bias).astype(DType::int64);
    const Traced pattern = (lower_field << encoding.fraction_bits).astype(DType::uint64) + significand;
    return where(bits == 0, 0, minimum(pattern, encoding.infinity)).astype(encoding.word);
  }
};

}  // namespace

Traced magnitude_bits(const Traced& value) {
  const Encoding encoding(value.dtype());
  return value.bit_cast(encoding.word) & ~encoding.sign;
}

int64_t infinity_bits(DType dtype) { return Encoding(dtype).infinity; }

int last_place(int64_t bits, DType dtype) {
  const Encoding encoding(dtype);
  return std::max(static_cast<int>(bits >> encoding.fraction_bits), 1) - encoding.bias -
         encoding.fraction_bits;
}

int significant_bits(DType dtype) { return Encoding(dtype).fraction_bits + 1; }

Traced digit_of(const Traced& value, const Traced& place, const Traced& digit_bits) {
  const Encoding encoding(value.dtype());
  const Traced size = magnitude_bits(value);
  const Traced field = maximum(size >> encoding.fraction_bits, 1);
  const Traced significand =
      where(size < encoding.infinity, size - ((field - 1) << encoding.fraction_bits), 0).astype(DType::int64);
  const Traced shift = field - (place + encoding.bias + encoding.fraction_bits);
  // A shift by a negative count gives 0.
  const Traced digit = (significand << shift | significand >> -shift) & ((1 << digit_bits) - 1);
  return where(value.bit_cast(encoding.word) < 0, -digit, digit);
}

Traced special_of(const Traced& value, const Traced& is_negative_plane) {
  const Traced size = magnitude_bits(value);
  const int64_t infinity = infinity_bits(value.dtype());
  const Traced is_negative = value.bit_cast(Encoding(value.dtype()).word) < 0;
  return (size > infinity || (size == infinity && is_negative == is_negative_plane)).astype(DType::int64);
}

Traced rounded_sum(std::span<const Traced> planes, const Traced& lowest, const Traced& digit_bits,
                   DType dtype) {
  Traced top = planes[0];
  for (const Traced& plane : planes.subspan(1)) top = plane + (top >> digit_bits);
  const Traced is_negative = top < 0;

  Leading leading{Traced(0).astype(DType::uint64), lowest.astype(DType::int32)};
  Traced carry = 0;
  for (int k = 0; k < std::ssize(planes); ++k) {
    const Traced total = where(is_negative, -planes[k], planes[k]) + carry;
    leading.raise(k + 1 == std::ssize(planes) ? total : total & ((1 << digit_bits) - 1),
                  lowest + k * digit_bits);
    carry = total >> digit_bits;
  }
  const Encoding encoding(dtype);
  const Traced size = leading.rounded(encoding);
  return where(is_negative, size | encoding.sign, size).bit_cast(dtype);
}

// No sum is then subnormal or infinite.
bool is_moderate_pair(const FixedPoint& format, DType result) {
  return result != DType::float64 && format.planes() == 2 && format.lowest >= -126 &&
         format.lowest + format.digit_bits < 64;
}

// An integer of 26 bits or more, whose last is set if any below it is, converts as the exact sum would.
Traced rounded_pair(std::span<const Traced> planes, const Traced& lowest, const Traced& digit_bits) {
  constexpr int64_t kEnough = 1 << 26;
  const Traced high = planes[1] + (planes[0] >> digit_bits);
  const Traced low = planes[0] & ((1 << digit_bits) - 1);
  const Traced middle_drop = maximum(digit_bits - 36, 0);
  const Traced middle = (high << (digit_bits - middle_drop)) + (low >> middle_drop);
  const Traced drop = where(abs(high) >= kEnough, digit_bits, where(abs(middle) >= kEnough, middle_drop, 0));
  const Traced kept = (high << (digit_bits - drop)) + (low >> drop);
  const Traced unit = ((lowest + 127 + drop).astype(DType::int32) << 23).bit_cast(DType::float32);
  return (kept | (low >> drop << drop != low)).astype(DType::float32) * unit;
}

Traced with_specials(const Traced& sum, const Traced& positive, const Traced& negative) {
  const Encoding encoding(sum.dtype());
  const int64_t quiet_nan = encoding.infinity | encoding.infinity >> 1;
  const Traced finite = sum.bit_cast(encoding.word);
  return where(
             negative != 0,
             where(positive != 0, Traced(quiet_nan).astype(encoding.word), encoding.infinity | encoding.sign),
             where(positive != 0, encoding.infinity, finite))
      .bit_cast(sum.dtype());
}

}  // namespace isokern::detail::scatter
