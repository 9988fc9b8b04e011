#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "isokern/device.hpp"
#include "isokern/dtype.hpp"
#include "isokern/shape.hpp"

#pragma GCC visibility push(default)

namespace isokern {

/// A handle to an n-dimensional array on the host or a GPU. Copies share the elements, and a const
/// handle can still write them. New arrays are in C order.
class Array {
 public:
  /// The most axes that an array may have.
  static constexpr int kMaxRank = 32;

  /// A float32 vector of no elements.
  Array() = default;

  /// Elements with unspecified values. Throws OutOfMemory if they do not fit.
  static Array empty(Shape shape, DType dtype, const Device& device = {});
  static Array zeros(Shape shape, DType dtype, const Device& device = {});

  /// A host array in page-locked memory, which a CUDA GPU reads and writes at the full rate of its bus.
  /// For other devices it is ordinary memory.
  static Array pinned(Shape shape, DType dtype, const Device& gpu);

  /// A host vector with a copy of `values`.
  template <class T>
  static Array from(const std::vector<T>& values) {
    Array array = empty({static_cast<int64_t>(values.size())}, dtype_of<T>());
    std::copy(values.begin(), values.end(), array.data<T>());
    return array;
  }

  /// An array over the caller's memory, which `owner` (if any) keeps alive.
  /// `strides` count elements and may be negative; none means C order.
  static Array wrap(void* data, Shape shape, DType dtype, const Device& device = {}, Shape strides = {},
                    std::shared_ptr<void> owner = {});

  DType dtype() const { return dtype_; }
  /// The GPU that holds the elements, or `cpu`.
  const Device& device() const { return device_; }
  const Shape& shape() const { return shape_; }
  /// The step along each axis, in elements.
  Shape strides() const;
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t size() const { return size_; }
  int64_t size_bytes() const { return size_ * itemsize(dtype_); }
  /// Whether the elements are packed in C order.
  bool is_contiguous() const { return strides_.empty(); }

  /// The address of the first element, on the array's device. OpenCL and WebGPU have no addresses, and
  /// isokern makes up ones that only it understands.
  void* raw_data() const { return data_; }

  /// The same, typed; throws InvalidArgument unless `T` matches the dtype.
  template <class T>
  T* data() const {
    expect_dtype(dtype_of<T>());
    return static_cast<T*>(data_);
  }

  /// The elements in C order, copied to the host.
  template <class T>
  std::vector<T> to_vector() const {
    const Array host = to(Device()).contiguous();
    return std::vector<T>(host.data<T>(), host.data<T>() + size_);
  }

  /// The only element, copied to the host.
  template <class T>
  T item() const {
    expect_one_element();
    return *to(Device()).data<T>();
  }

  /// This array if it is already there, else a copy on `device`.
  Array to(const Device& device) const;
  /// This array if it is contiguous, else a copy that is.
  Array contiguous() const;
  /// The elements of a contiguous array under another shape of the same size.
  Array reshape(Shape shape) const;

  // Views share the elements and keep them alive. An axis may count from the end, as -1 does.

  /// Items `begin` to `end` (excluded) of an axis, or every `step`-th of them.
  Array slice(int64_t begin, int64_t end, int axis = 0, int64_t step = 1) const;
  /// The axes in reverse order.
  Array transpose() const;
  /// Axis k of the view is `axes[k]` of this array.
  Array transpose(const Shape& axes) const;
  /// The axis `from` becomes axis `to`, and the others keep their order.
  Array moveaxis(int from, int to) const;
  /// The items of an axis in reverse order.
  Array flip(int axis) const;
  /// Repeats axes of one element, and adds axes at the front, as NumPy does.
  Array broadcast_to(const Shape& shape) const;
  /// A view from the element `offset` on, with any strides. They must stay within this array's memory.
  Array as_strided(Shape shape, Shape strides, int64_t offset = 0) const;

 private:
  void expect_dtype(DType dtype) const;
  void expect_one_element() const;

  std::shared_ptr<void> owner_;
  void* data_ = nullptr;
  Shape shape_{0};
  Shape strides_;  // Empty when contiguous.
  int64_t size_ = 0;
  DType dtype_ = DType::float32;
  Device device_;
};

/// Assigns by index, between any devices and strides. Shapes and dtypes must match, and the
/// arrays must be the same one or share no element.
void copy(const Array& destination, const Array& source);

/// Sixteen hexadecimal digits (XXH3) of the elements in C order, for comparing results by their bits.
std::string digest(const Array& array);

}  // namespace isokern

#pragma GCC visibility pop
