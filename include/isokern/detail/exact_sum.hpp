#pragma once

#include <cstdint>
#include <limits>

#include "isokern/detail/portability.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {

/// A sum of floats with no rounding: a fixed-point number whose unit is the smallest subnormal.
/// Each limb stands for 32 bits and has 31 more, so that carries can wait for 2^30 additions.
/// All zero bytes are the sum of nothing.
template <class T>
struct ExactSum {
  static constexpr int kDigits = std::numeric_limits<T>::digits;
  static constexpr int kUnitExponent = std::numeric_limits<T>::min_exponent - kDigits;
  /// The exponent range, 64 bits for the count of terms, and the sign.
  static constexpr int kLimbs = (std::numeric_limits<T>::max_exponent - kUnitExponent + 64) / 32 + 1;

  using Bits = BitsOf<T>;
  static constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
  static constexpr Bits kImplicitOne = Bits{1} << (kDigits - 1);
  static constexpr Bits kInfinity = kSign - kImplicitOne;

  /// NaN counts as both infinities.
  enum Special : uint8_t { kPlusInfinity = 1, kMinusInfinity = 2, kNan = 3 };

  int64_t limbs[kLimbs];
  uint32_t specials;

  /// Calls `add(limb, amount)` for the three limbs that `integer` units times 2^`shift` fall on.
  template <class AddToLimb>
  ISOKERN_INLINE static void spread(int64_t integer, int shift, const AddToLimb& add) {
    const int64_t upper = integer >> (32 - shift % 32);
    add(shift / 32, static_cast<uint32_t>(static_cast<uint64_t>(integer) << shift % 32));
    add(shift / 32 + 1, static_cast<uint32_t>(upper));
    add(shift / 32 + 2, upper >> 32);
  }

  /// The same for a float. Returns its Special, or 0 if it is finite.
  template <class AddToLimb>
  ISOKERN_INLINE static uint32_t spread_float(T term, const AddToLimb& add) {
    const Bits bits = bit_cast<Bits>(term);
    const Bits magnitude = bits & ~kSign;
    if (magnitude > kInfinity) return kNan;
    if (magnitude == kInfinity) return bits == kInfinity ? kPlusInfinity : kMinusInfinity;
    const int shift = magnitude < kImplicitOne ? 0 : static_cast<int>(magnitude / kImplicitOne) - 1;
    const auto integer = static_cast<int64_t>(magnitude - shift * kImplicitOne);
    spread(bits == magnitude ? integer : -integer, shift, add);
    return 0;
  }

  ISOKERN_INLINE void add_scaled(int64_t integer, int shift) {
    spread(integer, shift, [this](int limb, int64_t amount) { limbs[limb] += amount; });
  }

  ISOKERN_INLINE void add(T term) {
    specials |= spread_float(term, [this](int limb, int64_t amount) { limbs[limb] += amount; });
  }

  ISOKERN_FUNCTION void merge(const ExactSum& other) {
    for (int limb = 0; limb < kLimbs; ++limb) limbs[limb] += other.limbs[limb];
    specials |= other.specials;
    carry();
  }

  /// Brings every limb but the last, which keeps the sign, into [0, 2^32).
  ISOKERN_FUNCTION void carry() {
    int64_t pending = limbs[0];
    for (int limb = 0; limb + 1 < kLimbs; ++limb) {
      limbs[limb] = static_cast<uint32_t>(pending);
      pending = limbs[limb + 1] + (pending >> 32);
    }
    limbs[kLimbs - 1] = pending;
  }

  /// The nearest float, ties to even; zero is +0.
  ISOKERN_FUNCTION T rounded() const {
    if (specials == kNan) return bit_cast<T>(kInfinity | kImplicitOne >> 1);
    if (specials != 0) return bit_cast<T>(specials == kPlusInfinity ? kInfinity : kSign | kInfinity);
    ExactSum magnitude = *this;
    magnitude.carry();
    const bool negative = magnitude.limbs[kLimbs - 1] < 0;
    if (negative) {
      for (int64_t& limb : magnitude.limbs) limb = -limb;
      magnitude.carry();
    }
    return bit_cast<T>(magnitude.rounded_bits() | (negative ? kSign : 0));
  }

 private:
  /// Of a carried, non-negative sum: the 64 bits from bit `first` up.
  ISOKERN_FUNCTION uint64_t window(int first) const {
    const auto limb = [&](int k) {
      return first / 32 + k < kLimbs ? static_cast<uint64_t>(limbs[first / 32 + k]) : 0;
    };
    return limb(0) >> first % 32 | (limb(1) | limb(2) << 32) << (32 - first % 32);
  }

  ISOKERN_FUNCTION Bits rounded_bits() const {
    int top = kLimbs - 1;
    while (top > 0 && limbs[top] == 0) --top;
    const int dropped = limbs[top] == 0 ? 0 : 32 * top + highest_bit(limbs[top]) + 1 - kDigits;
    if (dropped <= 0) return static_cast<Bits>(window(0));

    const int half = dropped - 1;
    bool past_half = (limbs[half / 32] & ((int64_t{1} << half % 32) - 1)) != 0;
    for (int limb = 0; limb < half / 32; ++limb) past_half |= limbs[limb] != 0;
    const uint64_t kept = window(dropped);
    const bool up = (window(half) & 1) != 0 && (past_half || (kept & 1) != 0);
    // The leading one, and any carry out of the rounding, land in the exponent.
    const uint64_t bits = uint64_t{kImplicitOne} * dropped + kept + (up ? 1 : 0);
    return bits < kInfinity ? static_cast<Bits>(bits) : kInfinity;
  }
};

}  // namespace isokern::detail

#pragma GCC visibility pop
