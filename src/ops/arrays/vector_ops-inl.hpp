// The operators of operators.hpp on Highway vectors. Included once for each SIMD target.
#if defined(ISOKERN_VECTOR_OPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_VECTOR_OPS_INL
#undef ISOKERN_VECTOR_OPS_INL
#else
#define ISOKERN_VECTOR_OPS_INL
#endif

#include <hwy/highway.h>

#include "ops/arrays/operators.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::tiles::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;

template <class T>
inline constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());

template <class T>
HWY_INLINE Vector<T> broadcast_bits(uint64_t bits) {
  return hn::BitCast(hn::ScalableTag<T>(),
                     hn::Set(hn::ScalableTag<BitsOf<T>>(), static_cast<BitsOf<T>>(bits)));
}

/// An `Add` or an `Extreme`. It combines *keys*: the values of a sum, or those of an extreme with the bits of
/// `flip` inverted.
template <class Operator>
class VectorOperator {
 public:
  using T = typename Operator::Element;
  using V = Vector<T>;
  static constexpr bool kAdds = std::is_same_v<Operator, Add<T>>;

  explicit HWY_INLINE VectorOperator(uint64_t flip) : flip_(broadcast_bits<T>(flip)) {}

  /// It also turns a key back.
  HWY_INLINE V key(V values) const { return kAdds ? values : hn::Xor(values, flip_); }

  static HWY_INLINE V identity() { return hn::Set(hn::ScalableTag<T>(), Operator{}.identity()); }

  static HWY_INLINE V combine(V earlier, V later) {
    if constexpr (kAdds) {
      return hn::Add(earlier, later);
    } else if constexpr (std::is_floating_point_v<T>) {
      return hn::IfThenElse(hn::AndNot(hn::Le(earlier, later), hn::Eq(earlier, earlier)), later, earlier);
    } else {
      return hn::Min(earlier, later);
    }
  }

 private:
  V flip_;
};

// These two touch no memory past `count` elements, which is at most a vector's. Only AVX has masks for that,
// and before AVX-512 they are slow.
template <class T>
HWY_NOINLINE void copy_few(const T* from, T* to, int64_t count) {
  for (int64_t i = 0; i < kLanes<T>; ++i) {
    if (i < count) to[i] = from[i];
  }
}

/// The other lanes are 0.
template <class T>
HWY_INLINE Vector<T> load_first(const T* from, int64_t count) {
  const hn::ScalableTag<T> d;
  if (HWY_TARGET > HWY_AVX3 && (count == kLanes<T> || kLanes<T> == 1)) return hn::LoadU(d, from);
#if HWY_TARGET <= HWY_AVX2
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#else
  HWY_ALIGN T lanes[kLanes<T>] = {};
  copy_few(from, lanes, count);
  return hn::Load(d, lanes);
#endif
}

template <class T>
HWY_INLINE void store_first(Vector<T> values, T* to, int64_t count) {
  const hn::ScalableTag<T> d;
  if (HWY_TARGET > HWY_AVX3 && (count == kLanes<T> || kLanes<T> == 1)) return hn::StoreU(values, d, to);
#if HWY_TARGET <= HWY_AVX2
  hn::BlendedStore(values, hn::FirstN(d, count), d, to);
#else
  HWY_ALIGN T lanes[kLanes<T>];
  hn::Store(values, d, lanes);
  copy_few(lanes, to, count);
#endif
}

/// The sum of unsigned lanes. With GCC and AVX-512, `SumOfLanes` adds them as signed, which must not wrap.
template <class V>
HWY_INLINE auto wrapping_total(V terms) {
  const hn::DFromV<V> d;
  using T = hn::TFromD<decltype(d)>;
  static_assert(std::is_unsigned_v<T>);
  HWY_ALIGN T lanes[hn::MaxLanes(d)];
  hn::Store(terms, d, lanes);
  T total = 0;
  for (const T lane : lanes) total += lane;
  return total;
}

}  // namespace isokern::detail::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
