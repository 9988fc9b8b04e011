#pragma once

#include <cstdint>
#include <limits>

#include "isokern/detail/portability.hpp"

namespace isokern::detail::scatter {

/// How floats become integers that add up exactly. A value is cut into signed digits, and each cell has an
/// int64 for each digit's place. The int64s of one place form a *plane*. They have room for every value of
/// the call, so nothing is carried until the end.
struct FixedPoint {
  int lowest = 0;  ///< The exponent of the first plane's unit.
  int digit_bits = 0;
  int digits = 1;
  /// Whether two more planes count the positive and the negative infinities. A NaN counts as both.
  bool has_specials = false;

  ISOKERN_INLINE int planes() const { return digits + (has_specials ? 2 : 0); }
};

/// Calls `add(plane, amount)` for each digit of a value that is not 0. An integer is its own digit.
template <class T, class Add>
ISOKERN_INLINE void for_each_digit(T value, const FixedPoint& format, const Add& add) {
  if constexpr (std::is_integral_v<T>) {
    add(0, int64_t{value});
  } else {
    constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
    constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
    const auto bits = bit_cast<BitsOf<T>>(value);
    const int field = static_cast<int>(bits >> kFractionBits) & (2 * kBias + 1);
    const bool is_negative = bits >> (8 * sizeof(T) - 1) != 0;
    uint64_t rest = bits & ((uint64_t{1} << kFractionBits) - 1);
    if (field == 2 * kBias + 1) {
      if (rest != 0 || !is_negative) add(format.digits, 1);
      if (rest != 0 || is_negative) add(format.digits + 1, 1);
      return;
    }
    rest |= static_cast<uint64_t>(field != 0) << kFractionBits;
    const int64_t sign = -static_cast<int64_t>(is_negative);
    const auto add_signed = [&](int plane, uint64_t digit) {
      add(plane, (static_cast<int64_t>(digit) ^ sign) - sign);
    };
    int plane = format.digits - 1;
    int shift = (field != 0 ? field : 1) - kBias - kFractionBits - format.lowest - plane * format.digit_bits;
    for (; shift < 0 && rest != 0; --plane, shift += format.digit_bits) {
      const uint64_t digit = shift > -64 ? rest >> -shift : 0;
      if (digit == 0) continue;
      add_signed(plane, digit);
      rest -= digit << -shift;
    }
    if (rest != 0) add_signed(plane, rest << shift);
  }
}

}  // namespace isokern::detail::scatter
