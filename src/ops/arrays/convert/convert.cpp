#include "ops/arrays/convert/convert.hpp"

#include "backends/dispatch.hpp"
#include "core/dtypes.hpp"
#include "ops/arrays/convert/kernels.hpp"

namespace isokern::detail {
namespace {

Array cast_by(Conversion conversion, const Array& values, DType dtype) {
  const Array packed = values.contiguous();
  Array result = Array::empty(packed.shape(), dtype, packed.device());
  if (packed.size() > 0) kernels_for<ConvertKernels>(packed.device()).convert(conversion, result, packed);
  return result;
}

Array packed_beside_float64(const Array& values) {
  const bool stays = !values.device().is_gpu() || is_available(values.device().name(), DType::float64);
  return (stays ? values : values.to(Device())).contiguous();
}

}  // namespace

Array nonzero_flags(const Array& values) {
  return itemsize(values.dtype()) == 1 ? values.contiguous()
                                       : cast_by(Conversion::nonzero, values, DType::uint8);
}

Array widened(const Array& values) {
  if (part_dtype(values.dtype()) == DType::float64) return values.contiguous();
  // Any non-zero byte is true, and counts as 1.
  if (values.dtype() == DType::boolean) return widened(cast(values, DType::uint8));
  const Array packed = packed_beside_float64(is_half(values.dtype()) ? narrowed(values) : values);
  const bool complex = is_complex(packed.dtype());
  Array result = Array::empty(packed.shape(), complex ? DType::complex128 : DType::float64, packed.device());
  const auto parts = [&](const Array& array) {
    return Array::wrap(array.raw_data(), {array.size() * (complex ? 2 : 1)}, part_dtype(array.dtype()),
                       array.device());
  };
  if (packed.size() > 0)
    kernels_for<ConvertKernels>(packed.device()).convert(Conversion::widen, parts(result), parts(packed));
  return result;
}

Array narrowed(const Array& values) {
  if (values.dtype() == DType::float32) return values.contiguous();
  if (is_half(values.dtype())) return cast_by(Conversion::half, values, DType::float32);
  return cast_by(Conversion::narrow, packed_beside_float64(widened(values)), DType::float32);
}

CastRange::CastRange(Conversion conversion, DType to, DType from) {
  if (from == DType::boolean || to == DType::boolean) {
    least = 0;
    most = 1;
  } else if (conversion == Conversion::clamp) {
    const int64_t values = int64_t{1} << 8 * itemsize(to);
    least = is_signed(to) ? -values / 2 : 0;
    most = least + values - 1;
  }
}

Array cast(const Array& values, DType dtype, bool clamps) {
  if (values.dtype() == dtype) return values.contiguous();
  if (dtype == DType::float64) return widened(values);
  if (is_half(dtype)) return cast_by(Conversion::half, cast(values, DType::float32), dtype);
  if (is_float(values.dtype())) return narrowed(values);
  return cast_by(clamps ? Conversion::clamp : Conversion::wrap, values, dtype);
}

}  // namespace isokern::detail
