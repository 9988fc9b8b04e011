#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "isokern/array.hpp"
#include "isokern/files.hpp"

namespace isokern::detail {
class InputFile;
}

#pragma GCC visibility push(default)

namespace isokern {

/// Reads a NumPy file of any dtype but bfloat16, in either byte order and in C or Fortran order. Throws
/// FileError if it cannot be read, and FormatError if it is damaged or holds another dtype.
Array load_npy(const std::filesystem::path& path);

/// Writes a NumPy file. It appears whole or not at all, and a failure leaves an older file as it was.
void save_npy(const std::filesystem::path& path, const Array& array);

/// Reads a NumPy file in parts. The constructor checks the header and the length, and throws as load_npy().
class NpyReader {
 public:
  explicit NpyReader(const std::filesystem::path& path);
  ~NpyReader();
  NpyReader(NpyReader&&) noexcept;
  NpyReader& operator=(NpyReader&&) noexcept;

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return size_; }
  /// Whether the file holds the elements in C order.
  bool is_c_order() const { return !fortran_order_ || shape_.size() < 2; }

  /// The next `count` elements in the file's order, as a host vector; fewer only at the end.
  Array read(int64_t count);
  /// Makes this element of the file the next.
  void seek(int64_t element);
  /// The whole array, in C order.
  Array read_all();

 private:
  std::unique_ptr<detail::InputFile> file_;
  DType dtype_{};
  Shape shape_;
  int64_t size_ = 0;
  int64_t data_start_ = 0;
  bool fortran_order_ = false;
  bool big_endian_ = false;
};

/// Writes a NumPy file of a known shape in parts. It appears on commit().
class NpyWriter {
 public:
  NpyWriter(const std::filesystem::path& path, const Shape& shape, DType dtype);

  /// Appends the elements in C order. Throws InvalidArgument for another dtype, or for too many.
  void write(const Array& part);
  /// Throws InvalidArgument if elements are missing.
  void commit();

 private:
  OutputFile file_;
  DType dtype_;
  int64_t missing_;
};

/// The same for items whose number is known only at the end.
class NpyStack {
 public:
  /// The items are along the first axis. A `transposed` file has its axes in reverse order, and so has them
  /// along the last.
  NpyStack(const std::filesystem::path& path, DType dtype, Shape item_shape, bool transposed = false);
  /// For records. `description` is the header's entry for the dtype, such as "[('x', '<u2'), ('t', '<i8')]".
  /// The arrays that are appended are taken as their bytes.
  NpyStack(const std::filesystem::path& path, std::string description, Shape item_shape);

  /// Appends the items of the first axis. Throws InvalidArgument for another dtype or size of item.
  void append(const Array& items);
  void commit();

 private:
  OutputFile file_;
  std::optional<DType> dtype_;
  std::string description_;
  Shape shape_;
  bool transposed_ = false;
  size_t header_bytes_;
};

}  // namespace isokern

#pragma GCC visibility pop
