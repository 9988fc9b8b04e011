#include "io/halves.hpp"

#include <algorithm>

#include "core/dtypes.hpp"
#include "math/dialect.hpp"

namespace isokern::detail {

Array without_halves(const Array& values) {
  if (!is_half(values.dtype())) return values;
  Array floats = Array::empty(values.shape(), DType::float32);
  const auto* halves = static_cast<const uint16_t*>(values.raw_data());
  const auto widen = values.dtype() == DType::float16 ? dialect::widen_float16 : dialect::widen_bfloat16;
  std::transform(halves, halves + values.size(), floats.data<float>(),
                 [&](uint16_t bits) { return dialect::as_float(widen(bits)); });
  return floats;
}

}  // namespace isokern::detail
