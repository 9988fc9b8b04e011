#pragma once

#include "isokern/detail/math/coefficients.hpp"

// Takes whole quarter turns out of an angle of any size.
namespace isokern::detail::math {

template <class R>
struct ReducedAngle {
  /// Right in its lowest two bits.
  Bits<R> quarters;
  /// Within pi / 4 of 0, or very nearly.
  Sum<R> angle;
};

/// The high word of a product.
template <class B>
ISOKERN_INLINE B high_product(B a, B b) {
  if constexpr (sizeof(NumberOf<B>) == 4) {
    return multiply_high(a, b);
  } else {
    constexpr uint64_t kLow = 0xFFFFFFFF;
    const B first = (a >> 32) * (b & kLow) + ((a & kLow) * (b & kLow) >> 32);
    const B second = (a & kLow) * (b >> 32) + (first & kLow);
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
  }
}

/// Payne and Hanek's method, for the x that reduce_angle calls huge. Only three words of 2 / pi matter:
/// earlier bits add whole turns, and later ones too little.
template <class R>
ISOKERN_INLINE ReducedAngle<R> reduce_huge_angle(R x) {
  using B = Bits<R>;
  using T = NumberOf<R>;
  constexpr int kWidth = kWordBits<R>;
  constexpr int kDigits = kFractionBits<R> + 1;
  const B first_bit = (to_bits(x) >> (kDigits - 1)) - (kExponentBias<R> + kDigits + 1 - kWidth);
  const auto first_word = convert<uint32_t>(first_bit >> (kIsSingle<R> ? 5 : 6));
  const B shift = first_bit & (kWidth - 1);
  const auto window = [&](uint32_t word) {
    const B next = two_over_pi_word<R>(first_word + (word + 1));
    return (two_over_pi_word<R>(first_word + word) << shift) | (next >> 1 >> (shift ^ (kWidth - 1)));
  };
  const B significand = (to_bits(x) & kFractionMask<R>) | (kFractionMask<R> + 1);
  const B middle = window(1);
  const B below = high_product(significand, window(2));
  const B low = significand * middle + below;
  const B high = significand * window(0) + high_product(significand, middle) + where(low < below, B(1), B(0));

  // Two bits of `high` count quarters. The signed fraction after them is cut into three exact floats.
  constexpr int kSpare = kWidth - 2 - kDigits;
  constexpr int kLast = kWidth - kDigits + kSpare;
  const B second = ((high & ((1 << kSpare) - 1)) << (kDigits - kSpare)) | (low >> kLast);
  const Sum<R> sum = exact_sum(convert<T>(as_signed(high << 2) >> (kSpare + 2)) * kPower<R, -kDigits>,
                               convert<T>(as_signed(second)) * kPower<R, -2 * kDigits>);
  const R third = convert<T>(as_signed(low & ((1 << kLast) - 1)));
  const R rest = fma(third, R(kPower<R, -2 * kDigits - kLast>), sum.rest);
  const R head = sum.head * kHalfPi<R>;
  const R lost = fma(sum.head, R(kHalfPiRest<R>), fma(sum.head, R(kHalfPi<R>), -head));
  return {(high + (kSignMask<R> >> 2)) >> (kWidth - 2), {head, fma(rest, R(kHalfPi<R>), lost)}};
}

/// x has no sign. Infinity gives NaN.
template <class R>
ISOKERN_INLINE ReducedAngle<R> reduce_angle(R x) {
  // Up to here, three floats hold enough of pi for the numbers that lie nearest to its multiples.
  constexpr NumberOf<R> kHuge = by_precision<R>(0x1p17F, 0x1p40);
  const Nearest<R> k = nearest(x, kTwoOverPi<R>);
  const R exact = fma(k.whole, R(-kHalfPi<R>), x);
  const R head = exact - k.whole * kHalfPiRest<R>;
  const R rest = fma(k.whole, R(-kHalfPiLast<R>), fma(k.whole, R(-kHalfPiRest<R>), exact - head));
  ReducedAngle<R> reduced{k.bits, {head, rest}};
  only_if(
      x > kHuge,
      [&] {
        // Other elements may come along, and must stay within the table.
        reduced = reduce_huge_angle(at_least(x, R(kHuge)));
        reduced.angle.head = where(x < kInfinity<R>, reduced.angle.head, R(kNan<R>));
      },
      reduced.quarters, reduced.angle.head, reduced.angle.rest);
  return reduced;
}

}  // namespace isokern::detail::math
