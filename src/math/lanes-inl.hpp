// Complex arithmetic on Highway vectors. Included once for each SIMD target.
#if defined(ISOKERN_MATH_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_MATH_LANES_INL
#undef ISOKERN_MATH_LANES_INL
#else
#define ISOKERN_MATH_LANES_INL
#endif

#include <hwy/highway.h>

#include "math/complex.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using dialect::min;
using dialect::u32;

/// The same arithmetic on one number, for the ends of loops.
template <class T>
struct Scalars {
  ISOKERN_SCALAR_ARITHMETIC(T)
#include "math/complex_arithmetic.cl"
};

template <class T>
struct Lanes {
  using Tag = hn::ScalableTag<T>;
  using real = hn::Vec<Tag>;
  static constexpr int64_t kCount = hn::MaxLanes(Tag());

  struct Complex {
    real x, y;
  };

  static HWY_INLINE Complex make_complex(real x, real y) { return {x, y}; }
  static HWY_INLINE real literal(double value) { return hn::Set(Tag(), static_cast<T>(value)); }

#if HWY_NATIVE_FMA
  static HWY_INLINE real fma(real a, real b, real c) { return hn::MulAdd(a, b, c); }
  static HWY_INLINE real fnma(real a, real b, real c) { return hn::NegMulAdd(a, b, c); }
#else
  // Highway would round twice here.
  static HWY_NOINLINE real fma(real a, real b, real c) {
    T lanes[3][kCount];
    store(a, lanes[0]);
    store(b, lanes[1]);
    store(c, lanes[2]);
    for (int64_t i = 0; i < kCount; ++i) lanes[2][i] = dialect::fused(lanes[0][i], lanes[1][i], lanes[2][i]);
    return load(lanes[2]);
  }
  static HWY_INLINE real fnma(real a, real b, real c) { return fma(hn::Neg(a), b, c); }
#endif

  static HWY_INLINE real load(const T* from) { return hn::LoadU(Tag(), from); }
  static HWY_INLINE void store(real lanes, T* to) { hn::StoreU(lanes, Tag(), to); }

  /// These two take complex numbers as arrays hold them.
  static HWY_INLINE Complex load_pairs(const T* from) {
    Complex z;
    hn::LoadInterleaved2(Tag(), from, z.x, z.y);
    return z;
  }
  static HWY_INLINE void store_pairs(Complex z, T* to) { hn::StoreInterleaved2(z.x, z.y, Tag(), to); }

#include "math/complex_arithmetic.cl"  // NOLINT(readability-duplicate-include)
};

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
