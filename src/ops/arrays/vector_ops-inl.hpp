// The operators of operators.hpp on Highway vectors. Included once for each SIMD target.
#if defined(ISOKERN_VECTOR_OPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_VECTOR_OPS_INL
#undef ISOKERN_VECTOR_OPS_INL
#else
#define ISOKERN_VECTOR_OPS_INL
#endif

#include <hwy/highway.h>

#include <array>

#include "ops/arrays/operators.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::tiles::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;

template <class T>
inline constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());

template <class T, class D = hn::ScalableTag<T>>
HWY_INLINE hn::Vec<D> broadcast_bits(uint64_t bits) {
  return hn::BitCast(D(), hn::Set(hn::RebindToUnsigned<D>(), static_cast<BitsOf<T>>(bits)));
}

/// For a vector that two shuffles need. GCC would load it twice, which is slow across cache lines.
template <class T>
HWY_INLINE Vector<T> load_once(const T* from) {
  Vector<T> values = hn::LoadU(hn::ScalableTag<T>(), from);
#if HWY_TARGET <= HWY_AVX2
  asm("" : "+v"(values.raw));
#endif
  return values;
}

/// Adds pairs of float32, such as complex numbers, which travel as the bits of a float64.
struct AddPairs {
  using Element = double;
  static constexpr bool kNested = true;

  static double identity() { return bit_cast<double>(std::array{-0.0F, -0.0F}); }
};

/// An `Add`, `AddPairs` or an `Extreme`. It combines *keys*: the values of a sum, or those of an extreme with
/// the bits of `flip` inverted.
template <class Operator, class D = hn::ScalableTag<typename Operator::Element>>
class VectorOperator {
 public:
  using T = typename Operator::Element;
  using V = hn::Vec<D>;
  static constexpr bool kAdds = !std::is_same_v<Operator, Extreme<T>>;

  explicit HWY_INLINE VectorOperator(uint64_t flip) : flip_(broadcast_bits<T, D>(flip)) {}

  /// It also turns a key back.
  HWY_INLINE V key(V values) const { return kAdds ? values : hn::Xor(values, flip_); }

  static HWY_INLINE V identity() { return hn::Set(D(), Operator{}.identity()); }

  static HWY_INLINE V combine(V earlier, V later) {
    if constexpr (std::is_same_v<Operator, AddPairs>) {
      const hn::Repartition<float, D> parts;
      return hn::BitCast(D(), hn::Add(hn::BitCast(parts, earlier), hn::BitCast(parts, later)));
    } else if constexpr (kAdds) {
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

/// Whether loads and stores can leave out lanes. Before AVX-512 that is slower than taking all.
inline constexpr bool kHasMasks = HWY_TARGET <= HWY_AVX2;

/// The cast spares Highway a branch for counts that cannot occur.
template <class D>
HWY_INLINE auto first_lanes(D d, int64_t count) {
  return hn::FirstN(d, static_cast<uint8_t>(count));
}

template <class T>
HWY_NOINLINE void copy_few(const T* from, T* to, int64_t count) {
  for (int64_t i = 0; i < kLanes<T>; ++i) {
    if (i < count) to[i] = from[i];
  }
}

/// These two touch no memory past `count` elements, which is at most a vector's. The other lanes load as 0.
template <class T, class D = hn::ScalableTag<T>>
HWY_INLINE hn::Vec<D> load_first(const T* from, int64_t count, D d = {}) {
  constexpr int64_t kAll = hn::MaxLanes(D());
  if (HWY_TARGET > HWY_AVX3 && (count == kAll || kAll == 1)) return hn::LoadU(d, from);
#if HWY_TARGET <= HWY_AVX2
  return hn::MaskedLoad(first_lanes(d, count), d, from);
#else
  HWY_ALIGN T lanes[kAll] = {};
  copy_few(from, lanes, count);
  return hn::Load(d, lanes);
#endif
}

template <class V, class T>
HWY_INLINE void store_first(V values, T* to, int64_t count) {
  const hn::DFromV<V> d;
  constexpr int64_t kAll = hn::MaxLanes(hn::DFromV<V>());
  if (HWY_TARGET > HWY_AVX3 && (count == kAll || kAll == 1)) return hn::StoreU(values, d, to);
#if HWY_TARGET <= HWY_AVX2
  hn::BlendedStore(values, first_lanes(d, count), d, to);
#else
  HWY_ALIGN T lanes[kAll];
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
