#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/layout.hpp"
#include "core/operand_plan.hpp"
#include "core/text.hpp"
#include "isokern/array.hpp"
#include "isokern/error.hpp"

namespace isokern {

Array Array::as_strided(Shape shape, Shape strides, int64_t offset) const {
  return wrap(static_cast<char*>(data_) + offset * itemsize(dtype_), std::move(shape), dtype_, device_,
              std::move(strides), owner_);
}

Array Array::slice(int64_t begin, int64_t end, int axis, int64_t step) const {
  axis = detail::resolve_axis("slice", axis, rank());
  if (begin < 0 || begin > end || end > shape_[axis]) {
    throw InvalidArgument(fmt::format("slice: {} to {} is not within axis {} of shape {}", begin, end, axis,
                                      detail::format_shape(shape_)));
  }
  if (step < 1)
    throw InvalidArgument(fmt::format("slice: the step {} is not positive; flip() reverses", step));
  Shape shape = shape_;
  Shape steps = strides();
  const int64_t offset = begin * steps[axis];
  shape[axis] = begin == end ? 0 : (end - begin - 1) / step + 1;
  if (shape[axis] > 1) steps[axis] *= step;
  return as_strided(std::move(shape), std::move(steps), offset);
}

Array Array::transpose() const {
  const Shape steps = strides();
  return as_strided(Shape(shape_.rbegin(), shape_.rend()), Shape(steps.rbegin(), steps.rend()));
}

Array Array::transpose(const Shape& axes) const {
  const Shape order = detail::resolve_axes("transpose", axes, rank());
  if (order.size() != shape_.size()) {
    throw InvalidArgument(
        fmt::format("transpose: {} does not name all {} axes", detail::format_shape(axes), rank()));
  }
  const Shape own = strides();
  Shape shape;
  Shape steps;
  for (const int64_t axis : order) {
    shape.push_back(shape_[axis]);
    steps.push_back(own[axis]);
  }
  return as_strided(std::move(shape), std::move(steps));
}

Array Array::moveaxis(int from, int to) const {
  from = detail::resolve_axis("moveaxis", from, rank());
  to = detail::resolve_axis("moveaxis", to, rank());
  if (from == to) return *this;
  Shape order = detail::all_axes(rank(), {from});
  order.insert(order.begin() + to, from);
  return transpose(order);
}

Array Array::flip(int axis) const {
  axis = detail::resolve_axis("flip", axis, rank());
  if (size_ == 0) return *this;
  Shape steps = strides();
  const int64_t last = (shape_[axis] - 1) * steps[axis];
  steps[axis] = -steps[axis];
  return as_strided(shape_, std::move(steps), last);
}

Array Array::broadcast_to(const Shape& shape) const {
  if (shape == shape_) return *this;
  if (broadcast_shapes(shape_, shape) != shape) {
    throw InvalidArgument(fmt::format("broadcast_to: the shape {} cannot shrink to {}",
                                      detail::format_shape(shape_), detail::format_shape(shape)));
  }
  Shape steps;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
    steps.push_back(detail::broadcast_stride(*this, axis, std::ssize(shape)));
  return as_strided(shape, std::move(steps));
}

}  // namespace isokern
