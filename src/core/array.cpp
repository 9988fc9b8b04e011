#include "isokern/array.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/backend.hpp"
#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern {
namespace {

bool is_c_order(const Shape& shape, const Shape& strides) {
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

}  // namespace

// A GPU loads a complex number at once.
int64_t detail::alignment_on(const Device& device, DType dtype) {
  return itemsize(device.is_gpu() ? dtype : part_dtype(dtype));
}

Array Array::wrap(void* data, Shape shape, DType dtype, const Device& device, Shape strides,
                  std::shared_ptr<void> owner) {
  if (device.kind() == DeviceKind::automatic) {
    throw InvalidArgument("an array cannot live on auto; name the device that is to hold it");
  }
  if (!strides.empty() && strides.size() != shape.size()) {
    throw InvalidArgument(fmt::format("{} strides were given for {} axes", strides.size(), shape.size()));
  }
  Array array;
  array.size_ = detail::checked_size(shape, dtype);
  const int64_t alignment = detail::alignment_on(device, dtype);
  if (array.size_ > 0 && (data == nullptr || reinterpret_cast<uintptr_t>(data) % alignment != 0)) {
    throw InvalidArgument(fmt::format("the address of a {} array must be a non-null multiple of {}",
                                      dtype_name(dtype), alignment));
  }
  if (array.size_ > 0 && !strides.empty() && !is_c_order(shape, strides)) array.strides_ = std::move(strides);
  array.owner_ = std::move(owner);
  array.data_ = data;
  array.shape_ = std::move(shape);
  array.dtype_ = dtype;
  array.device_ = detail::memory_of(device);
  return array;
}

Array Array::empty(Shape shape, DType dtype, const Device& device) {
  const int64_t bytes = detail::checked_size(shape, dtype) * itemsize(dtype);
  const auto memory = detail::Queue::of(Stream::current(device)).allocate(bytes);
  return wrap(memory.get(), std::move(shape), dtype, device, {}, memory);
}

Array Array::zeros(Shape shape, DType dtype, const Device& device) {
  Array array = empty(std::move(shape), dtype, device);
  detail::Queue::of(Stream::current(device)).zero(array.data_, array.size_bytes());
  return array;
}

Array Array::pinned(Shape shape, DType dtype, const Device& gpu) {
  const int64_t bytes = detail::checked_size(shape, dtype) * itemsize(dtype);
  // Pinning happens on a GPU that is open.
  Stream::current(gpu);
  const auto memory = detail::backend_of(gpu).allocate_pinned(bytes);
  return wrap(memory.get(), std::move(shape), dtype, {}, {}, memory);
}

Shape Array::strides() const {
  if (!is_contiguous()) return strides_;
  Shape strides(shape_.size(), 1);
  for (int axis = rank() - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape_[axis];
  return strides;
}

Array Array::reshape(Shape shape) const {
  if (!is_contiguous()) throw InvalidArgument("reshape: the array is strided; call contiguous() first");
  if (detail::checked_size(shape, dtype_) != size_) {
    throw InvalidArgument(
        fmt::format("reshape: {} elements do not fill the shape {}", size_, detail::format_shape(shape)));
  }
  return wrap(data_, std::move(shape), dtype_, device_, {}, owner_);
}

void Array::expect_dtype(DType dtype) const {
  if (dtype != dtype_) {
    throw InvalidArgument(fmt::format("the array holds {}, not {}", dtype_name(dtype_), dtype_name(dtype)));
  }
}

void Array::expect_one_element() const {
  if (size_ != 1) throw InvalidArgument(fmt::format("item: the array has {} elements, not one", size_));
}

}  // namespace isokern
