#include "ops/arrays/convert/convert.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/backend.hpp"
#include "core/integer_range.hpp"
#include "core/ranking.hpp"
#include "isokern/astype.hpp"
#include "isokern/detail/math/arithmetic.hpp"
#include "isokern/error.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern::detail {
namespace {

bool converts_on(const Device& device, DType from, DType to) {
  if (!device.is_gpu() || (from != DType::float64 && to != DType::float64)) return true;
  return meets(describe(device), {.fp64 = true, .fp32_math = is_float(from) && is_float(to)});
}

Array converted_by(ElementRule rule, const Array& values, DType dtype) {
  if (values.dtype() == dtype) return values.contiguous();
  const bool stays = converts_on(values.device(), part_dtype(values.dtype()), part_dtype(dtype));
  Array result = Array::empty(values.shape(), dtype, stays ? values.device() : Device());
  map_elements(result, stays ? values : values.to(Device()), rule);
  return result;
}

Traced within_range_of(const Traced& x, DType to) {
  const IntegerRange own = integer_range(x.dtype());
  const IntegerRange other = integer_range(to);
  return clip(x, std::max(own.least, other.least), std::min(own.most, other.most));
}

}  // namespace

Array cast(const Array& values, DType dtype, bool clamps) {
  const bool may_not_fit = is_integral(values.dtype()) && is_integral(dtype);
  return converted_by(clamps && may_not_fit ? within_range_of : nullptr, values, dtype);
}

Array widened(const Array& values) {
  return cast(values, is_complex(values.dtype()) ? DType::complex128 : DType::float64);
}

Array narrowed(const Array& values) {
  return cast(is_float(values.dtype()) ? values : widened(values), DType::float32);
}

Array nonzero_flags(const Array& values) {
  if (itemsize(values.dtype()) == 1) return values.contiguous();
  return converted_by([](const Traced& x, DType) { return x.astype(DType::boolean); }, values, DType::uint8);
}

}  // namespace isokern::detail

isokern::Array isokern::astype(const Array& values, DType dtype) {
  if (detail::is_complex(values.dtype()) != detail::is_complex(dtype)) {
    throw InvalidArgument(fmt::format("astype: {} and {} must both be real or both be complex",
                                      dtype_name(values.dtype()), dtype_name(dtype)));
  }
  return detail::cast(values, dtype);
}
