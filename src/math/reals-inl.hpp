// The real numbers of reals.hpp on Highway vectors. Included once for each SIMD target.
#if defined(ISOKERN_MATH_REALS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_MATH_REALS_INL
#undef ISOKERN_MATH_REALS_INL
#else
#define ISOKERN_MATH_REALS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "math/lanes-inl.hpp"
#include "math/reals.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

// Two vectors go through each formula together: one would spend most of a polynomial waiting for itself.
template <class T>
struct Reals {
  hn::Vec<hn::ScalableTag<T>> low, high;
};

template <class T>
struct Conditions {
  hn::Mask<hn::ScalableTag<T>> low, high;
};

// NOLINTBEGIN(bugprone-macro-parentheses): its arguments are names of templates.
#define ISOKERN_ON_BOTH(Result, operation, Operand, function)                   \
  template <class T>                                                            \
  HWY_INLINE auto operation(Operand<T> a, Operand<T> b) {                       \
    return Result<T>{hn::function(a.low, b.low), hn::function(a.high, b.high)}; \
  }
// NOLINTEND(bugprone-macro-parentheses)
ISOKERN_ON_BOTH(Reals, operator+, Reals, Add)
ISOKERN_ON_BOTH(Reals, operator-, Reals, Sub)
ISOKERN_ON_BOTH(Reals, operator*, Reals, Mul)
ISOKERN_ON_BOTH(Reals, operator/, Reals, Div)
ISOKERN_ON_BOTH(Conditions, operator<, Reals, Lt)
ISOKERN_ON_BOTH(Conditions, operator>, Reals, Gt)
ISOKERN_ON_BOTH(Conditions, operator&&, Conditions, And)
ISOKERN_ON_BOTH(Conditions, operator||, Conditions, Or)
#undef ISOKERN_ON_BOTH

template <class T>
HWY_INLINE Reals<T> operator-(Reals<T> a) {
  return {hn::Neg(a.low), hn::Neg(a.high)};
}

template <class T>
struct VectorReals {
  using scalar = T;
  using real = Reals<T>;
  using Condition = Conditions<T>;
  using One = Lanes<T>;
  using Tag = hn::ScalableTag<T>;
  using Vector = hn::Vec<Tag>;
  using Code = dialect::Encoding<T>;
  static constexpr int64_t kCount = 2 * One::kCount;

  static HWY_INLINE real literal(double value) { return {One::literal(value), One::literal(value)}; }
  static HWY_INLINE real fma(real a, real b, real c) {
    return {One::fma(a.low, b.low, c.low), One::fma(a.high, b.high, c.high)};
  }
  static HWY_INLINE real fnma(real a, real b, real c) {
    return {One::fnma(a.low, b.low, c.low), One::fnma(a.high, b.high, c.high)};
  }
  static HWY_INLINE real select(real if_false, real if_true, Condition condition) {
    return {hn::IfThenElse(condition.low, if_true.low, if_false.low),
            hn::IfThenElse(condition.high, if_true.high, if_false.high)};
  }
  static HWY_INLINE bool any_lane(Condition condition) {
    return !hn::AllFalse(Tag(), hn::Or(condition.low, condition.high));
  }
  static HWY_INLINE Condition is_nan(real x) { return {hn::IsNaN(x.low), hn::IsNaN(x.high)}; }
  static HWY_INLINE real magnitude(real x) { return {hn::Abs(x.low), hn::Abs(x.high)}; }
  static HWY_INLINE real sqrt(real x) { return {hn::Sqrt(x.low), hn::Sqrt(x.high)}; }
  static HWY_INLINE real quotient(real a, real b) { return a / b; }
  static HWY_INLINE real power_of_two(real biased) { return {power(biased.low), power(biased.high)}; }
  static HWY_INLINE real binary_exponent(real x) { return {exponent(x.low), exponent(x.high)}; }
  static HWY_INLINE real binary_significand(real x) { return {significand(x.low), significand(x.high)}; }

  /// Up to `count` numbers, `stride` apart. The other lanes get `spare`.
  static HWY_INLINE real load(const T* from, int64_t count = kCount, int64_t stride = 1, T spare = 0.5) {
    T lanes[kCount];
    if (count < kCount || stride != 1) {
      for (int64_t i = 0; i < kCount; ++i) lanes[i] = i < count ? from[i * stride] : spare;
      from = lanes;
    }
    return {One::load(from), One::load(from + One::kCount)};
  }

  /// The entries at these indices, which are whole numbers.
  static HWY_INLINE real gather(const T* table, real index) {
    T lanes[kCount];
    store(index, lanes);
    for (T& lane : lanes) lane = table[static_cast<int32_t>(lane)];
    return load(lanes);
  }

  static HWY_INLINE void store(real x, T* to, int64_t count = kCount, int64_t stride = 1) {
    T lanes[kCount];
    T* whole = count < kCount || stride != 1 ? lanes : to;
    One::store(x.low, whole);
    One::store(x.high, whole + One::kCount);
    if (whole == to) return;
    for (int64_t i = 0; i < std::min(count, kCount); ++i) to[i * stride] = lanes[i];
  }

 private:
  using Words = hn::RebindToUnsigned<Tag>;

  static HWY_INLINE auto carried(Vector x) {
    return hn::Add(hn::BitCast(Words(), x), hn::Set(Words(), Code::kCarry));
  }
  static HWY_INLINE Vector power(Vector biased) {
    return hn::BitCast(Tag(), hn::ShiftLeft<Code::kFraction>(hn::BitCast(Words(), biased)));
  }
  static HWY_INLINE Vector exponent(Vector x) {
    const auto bits = hn::Or(hn::ShiftRight<Code::kFraction>(carried(x)), hn::Set(Words(), Code::kIntegers));
    return hn::Sub(hn::BitCast(Tag(), bits), One::literal(Code::kUnit + Code::kBias));
  }
  static HWY_INLINE Vector significand(Vector x) {
    const auto fraction = hn::And(carried(x), hn::Set(Words(), Code::kUnit - 1));
    return hn::BitCast(Tag(), hn::Add(fraction, hn::Set(Words(), Code::kRootHalf)));
  }
};

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
