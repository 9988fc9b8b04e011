#include "io/npy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "isokern/npy.hpp"

namespace isokern::detail {

void reverse_bytes(const Array& elements) {
  const int64_t size = itemsize(part_dtype(elements.dtype()));
  auto* bytes = static_cast<unsigned char*>(elements.raw_data());
  for (const auto* end = bytes + elements.size_bytes(); bytes != end; bytes += size)
    std::reverse(bytes, bytes + size);
}

NpyReader::NpyReader(const std::filesystem::path& path) : file_(path) {
  const NpyHeader header = read_npy_header(file_);
  if (!header.fields.empty()) file_.refuse("holds records with named fields; save one plain array");
  dtype_ = header.element.dtype;
  big_endian_ = header.element.is_big_endian;
  fortran_order_ = header.fortran_order;
  shape_ = header.shape;
  try {
    size_ = checked_size(shape_, dtype_);
  } catch (const Error& error) {
    file_.refuse(fmt::format("has a damaged header: {}", error.what()));
  }
  data_start_ = file_.position();
  const int64_t present = file_.size() - data_start_;
  if (present < size_ * itemsize(dtype_)) {
    file_.refuse(fmt::format("is cut off: its shape {} needs {} bytes of data and it has {}",
                             format_shape(shape_), size_ * itemsize(dtype_), present));
  }
}

Array NpyReader::read(int64_t count) {
  constexpr int64_t kStep = 1 << 23;
  Array elements = Array::empty({count}, dtype_);
  for (int64_t first = 0; first < count; first += kStep) {
    InterruptScope::poll();
    const Array part = elements.slice(first, std::min(first + kStep, count));
    if (file_.read(part.raw_data(), part.size_bytes()) < part.size_bytes())
      file_.refuse("was cut off while it was read");
    if (big_endian_) reverse_bytes(part);
  }
  return elements;
}

Array NpyReader::read_all() {
  const Array elements = read(size_);
  if (is_c_order()) return elements.reshape(shape_);
  return elements.reshape(Shape(shape_.rbegin(), shape_.rend())).transpose().contiguous();
}

NpyWriter::NpyWriter(const std::filesystem::path& path, const Shape& shape, DType dtype) : file_(path) {
  const std::string header = format_npy_header(npy_description(dtype), shape);
  file_.write(header.data(), std::ssize(header));
}

void NpyWriter::write(const Array& part) {
  const Array host = part.to(Device()).contiguous();
  file_.write(host.raw_data(), host.size_bytes());
}

NpyStack::NpyStack(const std::filesystem::path& path, std::string description, Shape item_shape,
                   bool transposed)
    : file_(path),
      description_(std::move(description)),
      shape_(std::move(item_shape)),
      transposed_(transposed) {
  shape_.insert(shape_.begin(), INT64_MAX);
  const std::string longest = format_npy_header(description_, shape_);
  header_bytes_ = longest.size();
  file_.write(longest.data(), std::ssize(longest));
  shape_[0] = 0;
}

void NpyStack::append(const Array& items) {
  const Array host = items.to(Device()).contiguous();
  file_.write(host.raw_data(), host.size_bytes());
  shape_[0] += host.shape()[0];
}

void NpyStack::commit() {
  const std::string header = format_npy_header(
      description_, transposed_ ? Shape(shape_.rbegin(), shape_.rend()) : shape_, header_bytes_, transposed_);
  file_.rewind();
  file_.write(header.data(), std::ssize(header));
  file_.commit();
}

}  // namespace isokern::detail

namespace isokern {

Array load_npy(const std::filesystem::path& path) { return detail::NpyReader(path).read_all(); }

void save_npy(const std::filesystem::path& path, const Array& array) {
  detail::NpyWriter writer(path, array.shape(), array.dtype());
  writer.write(array);
  writer.commit();
}

}  // namespace isokern
