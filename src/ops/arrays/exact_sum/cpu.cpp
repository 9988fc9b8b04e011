#include <algorithm>
#include <cmath>

#include "ops/arrays/exact_sum/term_adders.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/arrays/exact_sum/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "ops/arrays/vector_ops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::tiles::HWY_NAMESPACE {
namespace {

// Terms are summed a run at a time, in slices of 50 bits. Adding 1.5 * 2^52 units to a smaller term
// rounds it to whole units, leaves that integer in the low bits, and loses nothing that a subtraction
// cannot recover. Two slices take all bits of most runs.
constexpr int kSliceBits = 50;
constexpr int64_t kRun = 1024;
constexpr int64_t kStep = 2 * hn::MaxLanes(hn::ScalableTag<float>());

using Doubles = hn::ScalableTag<double>;
using Integers = hn::RebindToUnsigned<Doubles>;

HWY_INLINE auto load_widened(const double* terms) { return hn::LoadU(Doubles(), terms); }
HWY_INLINE auto load_widened(const float* terms) {
  return hn::PromoteTo(Doubles(), hn::LoadU(hn::Rebind<float, Doubles>(), terms));
}

/// The least e with every |term| < 2^e; past the type's range if one is infinite or NaN.
template <class T>
int bounding_exponent(const T* terms, int64_t count) {
  // With the other bits cleared, a NaN reads as infinity.
  const hn::ScalableTag<T> d;
  const auto exponent_of = [&](int64_t i) HWY_ATTR {
    return hn::And(hn::LoadU(d, terms + i), hn::Set(d, std::numeric_limits<T>::infinity()));
  };
  auto greatest = hn::Zero(d);
  for (int64_t i = 0; i < count; i += 2 * hn::MaxLanes(d)) {
    greatest = hn::Max(greatest, hn::Max(exponent_of(i), exponent_of(i + hn::MaxLanes(d))));
  }
  const auto biased = static_cast<int>(bit_cast<BitsOf<T>>(hn::GetLane(hn::MaxOfLanes(d, greatest))) /
                                       ExactSum<T>::kImplicitOne);
  return biased + std::numeric_limits<T>::min_exponent - 1;
}

struct Slice {
  int unit_exponent;
  hn::Vec<Doubles> offset;
  hn::Vec<Integers> total = hn::Zero(Integers());

  explicit Slice(int exponent) : unit_exponent(exponent), offset(hn::Set(Doubles(), offset_of(exponent))) {}

  static double offset_of(int exponent) {
    return bit_cast<double>(static_cast<uint64_t>(exponent + 52 + 1023) << 52 | uint64_t{1} << 51);
  }

  /// Takes the terms' whole units, and returns what is left of them.
  HWY_INLINE hn::Vec<Doubles> take(hn::Vec<Doubles> terms) {
    const auto shifted = hn::Add(terms, offset);
    total = hn::Add(total, hn::BitCast(Integers(), shifted));
    return hn::Sub(terms, hn::Sub(shifted, offset));
  }

  template <class T>
  HWY_INLINE void add_to(ExactSum<T>& sum, int64_t count) const {
    const uint64_t offsets = count * bit_cast<uint64_t>(offset_of(unit_exponent));
    const uint64_t units = wrapping_total(total) - offsets;
    sum.add_scaled(static_cast<int64_t>(units), unit_exponent - ExactSum<T>::kUnitExponent);
  }
};

/// Adds up to kRun terms, a multiple of kStep.
template <class T>
void add_run(ExactSum<T>& sum, const T* terms, int64_t count) {
  constexpr int kHighest = std::min(std::numeric_limits<T>::max_exponent, 1020);
  const Doubles d;
  const int exponent = bounding_exponent(terms, count);
  if (exponent > kHighest) {
    for (int64_t i = 0; i < count; ++i) sum.add(terms[i]);
    return;
  }
  Slice upper(std::max(exponent - kSliceBits, ExactSum<T>::kUnitExponent));
  Slice lower(std::max(exponent - 2 * kSliceBits, ExactSum<T>::kUnitExponent));
  HWY_ALIGN double rests[kRun];
  auto any_rest = hn::Zero(d);
  for (int64_t i = 0; i < count; i += kStep) {
    for (int64_t j = 0; j < kStep; j += 64 / sizeof(T)) __builtin_prefetch(terms + i + j + kRun);
    for (int64_t j = i; j < i + kStep; j += hn::MaxLanes(d)) {
      const auto rest = lower.take(upper.take(load_widened(terms + j)));
      hn::Store(rest, d, rests + j);
      any_rest = hn::Or(any_rest, rest);
    }
  }
  upper.add_to(sum, count);
  lower.add_to(sum, count);
  if (hn::AllTrue(d, hn::Eq(any_rest, hn::Zero(d)))) return;
  for (int64_t i = 0; i < count; ++i) {
    if (rests[i] != 0) sum.add(static_cast<T>(rests[i]));
  }
}

template <class T>
void add_terms(ExactSum<T>& sum, const T* terms, int64_t count) {
  while (count >= kStep) {
    const int64_t run = std::min(kRun, count / kStep * kStep);
    add_run(sum, terms, run);
    terms += run;
    count -= run;
  }
  for (int64_t i = 0; i < count; ++i) sum.add(terms[i]);
}

}  // namespace

TermAdders term_adders() { return {add_terms<float>, add_terms<double>}; }

}  // namespace isokern::detail::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail::tiles {

HWY_EXPORT(term_adders);

TermAdders best_term_adders() { return HWY_DYNAMIC_DISPATCH(term_adders)(); }

}  // namespace isokern::detail::tiles
#endif
