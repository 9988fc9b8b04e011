#include "ops/arrays/convert/convert.hpp"

#include "backends/dispatch.hpp"
#include "isokern/reduce.hpp"
#include "ops/arrays/convert/kernels.hpp"
#include "ops/output.hpp"

namespace isokern::detail {
namespace {

void convert_into(Conversion conversion, const Array& to, const Array& from,
                  const uint64_t* largest = nullptr) {
  if (from.size() > 0) kernels_for<ConvertKernels>(from.device()).convert(conversion, to, from, largest);
}

Array converted(Conversion conversion, const Array& values, DType dtype) {
  if (values.is_contiguous() && values.dtype() == dtype) return values;
  const Array packed = values.contiguous();
  Array result = ResultAllocator::new_result(packed.shape(), dtype, packed.device());
  convert_into(conversion, result, packed);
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

void convert_counts(const Array& output, const Array& counts) {
  convert_into(Conversion::cast_count, output, counts);
}

void normalize_counts(const Array& output, const Array& counts, const Device& device) {
  const Array largest = isokern::max(counts, {.device = device});
  convert_into(Conversion::scale_to_byte, output, counts, largest.data<uint64_t>());
}

}  // namespace isokern::detail
