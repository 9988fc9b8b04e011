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
namespace isokern::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T, class V>
HWY_INLINE V combine(const Add<T>& /*op*/, V earlier, V later) {
  return hn::Add(earlier, later);
}

template <class T, class V>
HWY_INLINE V combine(const Extreme<T>& op, V earlier, V later) {
  const hn::DFromV<V> d;
  const V flip = hn::BitCast(d, hn::Set(hn::RebindToUnsigned<decltype(d)>(), op.flip));
  const V kept = hn::Xor(earlier, flip);
  const V challenger = hn::Xor(later, flip);
  if constexpr (std::is_floating_point_v<T>) {
    return hn::IfThenElse(hn::AndNot(hn::Le(kept, challenger), hn::Eq(kept, kept)), later, earlier);
  } else {
    return hn::IfThenElse(hn::Lt(challenger, kept), later, earlier);
  }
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

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
