#pragma once

#include <filesystem>

#include "io/file.hpp"
#include "io/npy_header.hpp"

namespace isokern::detail {

/// Changes the byte order of a contiguous host array.
void reverse_bytes(const Array& elements);

/// A NumPy file whose header and length have been checked.
class NpyReader {
 public:
  explicit NpyReader(const std::filesystem::path& path);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return size_; }
  /// Whether the file holds the elements in C order.
  bool is_c_order() const { return !fortran_order_ || shape_.size() < 2; }

  /// The next `count` elements in the file's order, as a vector.
  Array read(int64_t count);
  /// Makes this element of the file the next.
  void seek(int64_t element) { file_.seek(data_start_ + element * itemsize(dtype_)); }
  /// The whole array, in C order.
  Array read_all();

 private:
  InputFile file_;
  DType dtype_{};
  Shape shape_;
  int64_t size_ = 0;
  int64_t data_start_ = 0;
  bool fortran_order_ = false;
  bool big_endian_ = false;
};

/// A NumPy file that is written in parts, and appears on commit().
class NpyWriter {
 public:
  NpyWriter(const std::filesystem::path& path, const Shape& shape, DType dtype);

  /// Appends the elements in C order.
  void write(const Array& part);
  void commit() { file_.commit(); }

 private:
  OutputFile file_;
};

/// The same for items whose number is known only at the end.
class NpyStack {
 public:
  /// `description` is the header's entry for the dtype. A `transposed` file has its axes in reverse order.
  NpyStack(const std::filesystem::path& path, std::string description, Shape item_shape,
           bool transposed = false);

  /// Appends the items of the first axis.
  void append(const Array& items);
  void commit();

 private:
  OutputFile file_;
  std::string description_;
  Shape shape_;
  bool transposed_;
  size_t header_bytes_;
};

}  // namespace isokern::detail
