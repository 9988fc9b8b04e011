#include "ops/dsp/signals.hpp"

#include <utility>

#include "core/placement.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/arrays/front.hpp"

namespace isokern::detail {
namespace {

Shape matrix_shape(const Array& array) {
  return {batch_along(array.shape(), array.rank() - 1).outer, array.shape().back()};
}

}  // namespace

DType signal_dtype(DType dtype) {
  return is_integral(dtype) ? DType::float64 : result_type(dtype, DType::float32);
}

DType common_dtype(DType a, DType b) { return result_type(signal_dtype(a), signal_dtype(b)); }

Device signal_device(const std::optional<Device>& requested, const Array& input, DType dtype,
                     const Work& work) {
  return choose_device(requested, input.device(), math_demand(dtype, Divides::no, work));
}

Array in_precision(const Array& array, DType dtype) {
  if (part_dtype(array.dtype()) == part_dtype(dtype)) return array;
  return part_dtype(dtype) == DType::float32 && is_half(array.dtype()) ? narrowed(array) : widened(array);
}

Array rows_of(const Array& array, DType dtype) {
  return in_precision(array, dtype).contiguous().reshape(matrix_shape(array));
}

Array rounded_to(const Array& values, DType dtype) {
  return part_dtype(dtype) == DType::float64 ? values : narrowed(values);
}

double compensated_sum(std::span<const double> terms) {
  double sum = 0;
  double lost = 0;
  with_standard_floats([&] {
    for (const double term : terms) {
      const double before = std::exchange(sum, sum + term);
      const double taken = sum - before;
      lost += (before - (sum - taken)) + (term - taken);
    }
    sum += lost;
  });
  return sum;
}

RowOutput::RowOutput(const Array& target, int axis)
    : along_last_(target.moveaxis(axis, -1)),
      rows_(along_last_.is_contiguous()
                ? along_last_.reshape(matrix_shape(along_last_))
                : Array::empty(matrix_shape(along_last_), target.dtype(), target.device())) {}

void RowOutput::finish() const {
  if (!along_last_.is_contiguous()) copy(along_last_, rows_.reshape(along_last_.shape()));
}

}  // namespace isokern::detail
