#include "ops/arrays/convert/convert.hpp"

#include "backends/dispatch.hpp"
#include "ops/arrays/convert/kernels.hpp"
#include "ops/output.hpp"

namespace isokern::detail {
namespace {

Array converted(Conversion conversion, const Array& values, DType dtype) {
  if (values.is_contiguous() && values.dtype() == dtype) return values;
  const Array packed = values.contiguous();
  Array result = ResultAllocator::new_result(packed.shape(), dtype, packed.device());
  if (packed.size() > 0) kernels_for<ConvertKernels>(packed.device()).convert(conversion, result, packed);
  return result;
}

}  // namespace

Array nonzero_flags(const Array& values) {
  return itemsize(values.dtype()) == 1 ? values.contiguous()
                                       : converted(Conversion::nonzero, values, DType::uint8);
}

Array positive_flags(const Array& values) { return converted(Conversion::positive, values, DType::uint8); }

Array saturated_uint16(const Array& integers) {
  return converted(Conversion::saturate, integers, DType::uint16);
}

Array saturated_int64(const Array& integers) {
  return converted(Conversion::saturate, integers, DType::int64);
}

}  // namespace isokern::detail
