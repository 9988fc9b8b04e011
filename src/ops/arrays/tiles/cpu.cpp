#include <algorithm>
#include <limits>

#include "core/dtypes.hpp"
#include "math/dialect.hpp"
#include "ops/arrays/tiles/converters.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/arrays/tiles/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::tiles::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE T same(T value) {
  return value;
}
template <class T>
HWY_INLINE uint32_t nonzero(T value) {
  return value != 0 ? 1 : 0;
}
template <class To>
HWY_INLINE int32_t clamped(int32_t value) {
  return std::clamp<int32_t>(value, std::numeric_limits<To>::min(), std::numeric_limits<To>::max());
}
HWY_INLINE float from_float16(uint16_t bits) { return bit_cast<float>(dialect::widen_float16(bits)); }
HWY_INLINE float from_bfloat16(uint16_t bits) { return bit_cast<float>(dialect::widen_bfloat16(bits)); }

/// The compiler vectorises this loop.
template <class From, class To, auto Rule = same<From>>
void convert(const void* from, void* to, int64_t count) {
  const auto* __restrict values = static_cast<const From*>(from);
  auto* __restrict results = static_cast<To*>(to);
  // NOLINTNEXTLINE(bugprone-signed-char-misuse)
  for (int64_t i = 0; i < count; ++i) results[i] = static_cast<To>(Rule(values[i]));
}

template <class To>
Convert converter_to(DType from) {
  if (from == DType::boolean) return convert<uint8_t, To, nonzero<uint8_t>>;
  if constexpr (std::is_floating_point_v<To>) {
    if (from == DType::float16) return convert<uint16_t, To, from_float16>;
    if (from == DType::bfloat16) return convert<uint16_t, To, from_bfloat16>;
  }
  return visit_dtype(from, [&]<class From>(From) -> Convert {
    if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
      refuse_dtype(from);
    } else if constexpr (sizeof(From) == sizeof(To) && std::is_integral_v<From> == std::is_integral_v<To>) {
      return nullptr;
    } else {
      return convert<From, To>;
    }
  });
}

Convert converter(DType from, DType to, bool clamps) {
  if (itemsize(to) == 8) return is_float(to) ? converter_to<double>(from) : converter_to<uint64_t>(from);
  if (itemsize(to) == 4) return is_float(to) ? converter_to<float>(from) : converter_to<uint32_t>(from);
  if (to == DType::float16) return convert<uint32_t, uint16_t, dialect::round_to_float16>;
  if (to == DType::bfloat16) return convert<uint32_t, uint16_t, dialect::round_to_bfloat16>;
  if (to == DType::boolean) return convert<uint32_t, uint8_t, nonzero<uint32_t>>;
  if (clamps && to == DType::int8) return convert<int32_t, int8_t, clamped<int8_t>>;
  if (clamps && to == DType::int16) return convert<int32_t, int16_t, clamped<int16_t>>;
  return itemsize(to) == 1 ? convert<uint32_t, uint8_t> : convert<uint32_t, uint16_t>;
}

}  // namespace
}  // namespace isokern::detail::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail::tiles {

HWY_EXPORT(converter);

Convert find_converter(DType from, DType to, bool clamps) {
  return HWY_DYNAMIC_DISPATCH(converter)(from, to, clamps);
}

}  // namespace isokern::detail::tiles
#endif
