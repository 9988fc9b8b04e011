#include "ops/arrays/axes.hpp"

#include <utility>

namespace isokern::detail {

Array view_of(const Array& array, int64_t first, Shape shape, Shape strides) {
  return Array::wrap(static_cast<char*>(array.raw_data()) + first * itemsize(array.dtype()), std::move(shape),
                     array.dtype(), array.device(), std::move(strides), std::make_shared<Array>(array));
}

Array moved_axis(const Array& array, int from, int to) {
  if (from == to) return array;
  const auto moved = [&](Shape values) {
    const int64_t value = values[from];
    values.erase(values.begin() + from);
    values.insert(values.begin() + to, value);
    return values;
  };
  return view_of(array, 0, moved(array.shape()), moved(array.strides()));
}

Array last_axis_part(const Array& array, int64_t first, int64_t end) {
  Shape shape = array.shape();
  shape.back() = end - first;
  return view_of(array, first * array.strides().back(), shape, array.strides());
}

Array broadcast_to(const Array& array, const Shape& shape) {
  if (array.shape() == shape) return array;
  Shape strides = array.strides();
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (array.shape()[axis] == 1) strides[axis] = 0;
  }
  return view_of(array, 0, shape, strides);
}

}  // namespace isokern::detail
