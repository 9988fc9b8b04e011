#pragma once

#include "isokern/detail/math/exponential.hpp"

namespace isokern {
namespace detail::math {

/// A number is (1 + excess) / 2^doublings. Counting that way round keeps the sign of log1p(-0).
template <class R>
struct Octave {
  R excess;
  R doublings;
};

/// What to add to the bits of a positive normal x to bring it into [low, 2 low), with a fraction to drop.
template <class R>
ISOKERN_INLINE Bits<R> octave_distance(R x, NumberOf<R> low) {
  return kFractionMask<R> + to_bits(low) - to_bits(x);
}

template <class R>
ISOKERN_INLINE R move_by(R x, Bits<R> distance) {
  return from_bits<R>(to_bits(x) + (distance & ~kFractionMask<R>));
}

template <class R>
ISOKERN_INLINE R doublings_in(Bits<R> distance) {
  if constexpr (kIsSingle<R>) {
    return convert<float>(as_signed(distance) >> kFractionBits<R>);
  } else {
    // AVX2 can neither convert 64-bit integers nor shift them with their sign.
    constexpr double kShift = 0x1p52 + 2048;
    return from_bits<R>((distance >> kFractionBits<R>)^to_bits(kShift)) - kShift;
  }
}

/// For a positive normal x. One plus the excess is in [low, 2 low), whatever x is.
template <class R>
ISOKERN_INLINE Octave<R> octave_of_normal(R x, NumberOf<R> low) {
  const Bits<R> distance = octave_distance(x, low);
  return {move_by(x, distance) - 1, doublings_in<R>(distance)};
}

/// The logarithm of what is not a positive finite number.
template <class R>
ISOKERN_INLINE R log_at_edge(R x) {
  return where(x == 0, R(-kInfinity<R>), where(x > 0, x, R(kNan<R>)));
}

/// For any x. Where the logarithm is infinite or NaN, so are the doublings.
template <class R>
ISOKERN_INLINE Octave<R> octave_of(R x, NumberOf<R> low) {
  Octave<R> octave = octave_of_normal(x, low);
  only_if(
      is_not_positive_normal(x),
      [&] {
        octave = octave_of_normal(x * kPower<R, kFractionBits<R>>, low);
        octave.doublings = where(x > 0.0F && x < 1.0F, octave.doublings + kFractionBits<R>, -log_at_edge(x));
      },
      octave.excess, octave.doublings);
  return octave;
}

/// Where the octave of log_of_octave starts. With this one, that of 1 + x can be found without rounding.
inline constexpr float kLogOctave = 0.75F;

/// That of 1 + x, for a finite x above -1.
template <class R>
ISOKERN_INLINE Octave<R> octave_of_one_plus(R x) {
  // The number before 1/2 must not be rounded up into the next octave, where its excess would lose a bit.
  const R sum = fma(at_least(x, R(0)), R(-kPower<R, -kFractionBits<R>>), x) + 1;
  const Bits<R> distance = octave_distance(sum, kLogOctave);
  // The moved 1 would be subnormal for the largest x, and a moved 4 is not.
  return {move_by(x, distance) - fma(move_by(R(4), distance), R(-0.25F), R(1)), doublings_in<R>(distance)};
}

template <class R>
ISOKERN_INLINE R log_of_octave(Octave<R> octave) {
  const R f = octave.excess;
  const R curve = fma(log_series(f), f, R(-0.5F));
  if constexpr (kIsSingle<R>) {
    // log(2) happens to be very near a float32.
    return fma(octave.doublings, R(-kLn2<R>), fma(f * f, curve, f));
  } else {
    return fma(octave.doublings, R(-kLn2Head<R>), f + fma(f * f, curve, octave.doublings * -kLn2Rest<R>));
  }
}

template <class R>
ISOKERN_INLINE R log(R x) {
  return log_of_octave(octave_of(x, kLogOctave));
}

template <class R>
ISOKERN_INLINE R log1p(R x) {
  R result = log_of_octave(octave_of_one_plus(x));
  const R sum = x + 1;
  only_if(is_not_positive_normal(sum), [&] { result = log_at_edge(sum); }, result);
  return result;
}

/// start + log(1 + f) factor, for 1 + f in the octave around 1. The sum is left for the caller to round.
template <class R>
ISOKERN_INLINE Sum<R> add_scaled_log(R start, R f, Sum<R> factor) {
  const Sum<R> parabola = precise_fma(f * -0.5F, f, f);
  const R rest = fma(f * f * f, centred_log_series(f), parabola.rest);
  const Sum<R> sum = precise_fma(parabola.head, factor.head, start);
  // An infinite start leaves a NaN as the rest, which the bound drops.
  return {sum.head, fma(rest, factor.head, fma(parabola.head, factor.rest, at_most(sum.rest, R(1))))};
}

template <class R>
ISOKERN_INLINE R log2(R x) {
  const Octave<R> octave = octave_of(x, kSqrt2<R> / 2);
  const Sum<R> sum = add_scaled_log<R>(-octave.doublings, octave.excess, {kLog2OfE<R>, kLog2OfERest<R>});
  return sum.head + sum.rest;
}

template <class R>
ISOKERN_INLINE R log10(R x) {
  const Octave<R> octave = octave_of(x, kSqrt2<R> / 2);
  const R start = octave.doublings * -kLog10Of2Head<R>;
  const Sum<R> sum = add_scaled_log<R>(start, octave.excess, {kLog10OfE<R>, kLog10OfERest<R>});
  return sum.head + fma(octave.doublings, R(-kLog10Of2Rest<R>), sum.rest);
}

/// log(x) with ten bits more than R holds. It is NaN unless x is positive and finite.
template <class R>
ISOKERN_INLINE Sum<R> precise_log(R x) {
  constexpr NumberOf<R> kLow = 47.0F / 64;
  const Octave<R> octave = octave_of(x, kLow);
  const R significand = octave.excess + 1;
  const auto piece = convert<uint32_t>((to_bits(significand) - to_bits(kLow)) >> (kFractionBits<R> - 4));
  const R r = fma(significand, piece_reciprocal<R>(piece), R(-1));
  const Sum<R> line = exact_sum(fma(octave.doublings, R(-kLn2Head<R>), piece_log_head<R>(piece)), r);
  const Sum<R> parabola = precise_fma(r * -0.5F, r, line.head);
  const R rests =
      fma(octave.doublings, R(-kLn2Rest<R>), piece_log_rest<R>(piece)) + (line.rest + parabola.rest);
  return exact_sum(parabola.head, fma(r * r * r, short_log_series(r), rests));
}

template <class R>
ISOKERN_INLINE R logaddexp(R x, R y) {
  // Equal infinities have no difference.
  const R gap = where(x == y, R(0), fabs(x - y));
  return where(x > y, x, y) + log1p(exp(-gap));
}

}  // namespace detail::math

ISOKERN_DEFINE_FUNCTION(log, 1, reals, "The natural logarithm.")
ISOKERN_DEFINE_FUNCTION(log2, 1, reals, "The logarithm to base 2.")
ISOKERN_DEFINE_FUNCTION(log10, 1, reals, "The logarithm to base 10.")
ISOKERN_DEFINE_FUNCTION(log1p, 1, reals, "log(1 + x), with all its digits near 0.")
ISOKERN_DEFINE_FUNCTION(logaddexp, 2, reals, "log(exp(x) + exp(y)), without overflow on the way.")

}  // namespace isokern
