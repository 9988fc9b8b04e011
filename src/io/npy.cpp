#include "io/npy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/checked_range.hpp"
#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {

void reverse_bytes(const Array& elements) {
  const int64_t size = itemsize(part_dtype(elements.dtype()));
  auto* bytes = static_cast<unsigned char*>(elements.raw_data());
  for (const auto* end = bytes + elements.size_bytes(); bytes != end; bytes += size)
    std::reverse(bytes, bytes + size);
}

}  // namespace isokern::detail

namespace isokern {

NpyReader::NpyReader(const std::filesystem::path& path) : file_(std::make_unique<detail::InputFile>(path)) {
  const detail::NpyHeader header = detail::read_npy_header(*file_);
  if (!header.fields.empty()) file_->refuse("holds records with named fields; save one plain array");
  dtype_ = header.element.dtype;
  big_endian_ = header.element.is_big_endian;
  fortran_order_ = header.fortran_order;
  shape_ = header.shape;
  try {
    size_ = detail::checked_size(shape_, dtype_);
  } catch (const Error& error) {
    file_->refuse(fmt::format("has a damaged header: {}", error.what()));
  }
  data_start_ = file_->position();
  const int64_t present = file_->size() - data_start_;
  if (present < size_ * itemsize(dtype_)) {
    file_->refuse(fmt::format("is cut off: its shape {} needs {} bytes of data and it has {}",
                              detail::format_shape(shape_), size_ * itemsize(dtype_), present));
  }
}

NpyReader::~NpyReader() = default;
NpyReader::NpyReader(NpyReader&&) noexcept = default;
NpyReader& NpyReader::operator=(NpyReader&&) noexcept = default;

void NpyReader::seek(int64_t element) {
  file_->seek(data_start_ + detail::checked_range<int64_t>("NpyReader", "the element", element, 0, size_) *
                                itemsize(dtype_));
}

Array NpyReader::read(int64_t count) {
  constexpr int64_t kStep = 1 << 23;
  detail::checked_range<int64_t>("NpyReader", "count", count, 0, INT64_MAX);
  count = std::min(count, size_ - (file_->position() - data_start_) / itemsize(dtype_));
  Array elements = Array::empty({count}, dtype_);
  for (int64_t first = 0; first < count; first += kStep) {
    detail::InterruptScope::poll();
    const Array part = elements.slice(first, std::min(first + kStep, count));
    if (file_->read(part.raw_data(), part.size_bytes()) < part.size_bytes())
      file_->refuse("was cut off while it was read");
    if (big_endian_) detail::reverse_bytes(part);
  }
  return elements;
}

Array NpyReader::read_all() {
  seek(0);
  const Array elements = read(size_);
  if (is_c_order()) return elements.reshape(shape_);
  return elements.reshape(Shape(shape_.rbegin(), shape_.rend())).transpose().contiguous();
}

NpyWriter::NpyWriter(const std::filesystem::path& path, const Shape& shape, DType dtype)
    : file_(path), dtype_(dtype), missing_(detail::checked_size(shape, dtype)) {
  const std::string header = detail::format_npy_header(detail::npy_description(dtype), shape);
  file_.write(header.data(), std::ssize(header));
}

void NpyWriter::write(const Array& part) {
  if (part.dtype() != dtype_ || part.size() > missing_) {
    throw InvalidArgument(fmt::format("NpyWriter: the file has room for {} more elements of {}, not {} of {}",
                                      missing_, dtype_name(dtype_), part.size(), dtype_name(part.dtype())));
  }
  const Array host = part.to(Device()).contiguous();
  file_.write(host.raw_data(), host.size_bytes());
  missing_ -= part.size();
}

void NpyWriter::commit() {
  if (missing_ > 0) throw InvalidArgument(fmt::format("NpyWriter: {} elements were not written", missing_));
  file_.commit();
}

NpyStack::NpyStack(const std::filesystem::path& path, DType dtype, Shape item_shape, bool transposed)
    : NpyStack(path, detail::npy_description(dtype), std::move(item_shape)) {
  detail::checked_size({shape_.begin() + 1, shape_.end()}, dtype);
  dtype_ = dtype;
  transposed_ = transposed;
}

NpyStack::NpyStack(const std::filesystem::path& path, std::string description, Shape item_shape)
    : file_(path), description_(std::move(description)), shape_(std::move(item_shape)) {
  shape_.insert(shape_.begin(), INT64_MAX);
  const std::string longest = detail::format_npy_header(description_, shape_);
  header_bytes_ = longest.size();
  file_.write(longest.data(), std::ssize(longest));
  shape_[0] = 0;
}

void NpyStack::append(const Array& items) {
  if (items.rank() == 0) throw InvalidArgument("NpyStack: the items need a first axis");
  const Shape item(shape_.begin() + 1, shape_.end());
  if (dtype_ &&
      (items.dtype() != dtype_ || items.size() != items.shape()[0] * detail::checked_size(item, *dtype_))) {
    throw InvalidArgument(fmt::format("NpyStack: {} of shape {} is not a stack of {} of shape {}",
                                      dtype_name(items.dtype()), detail::format_shape(items.shape()),
                                      dtype_name(*dtype_), detail::format_shape(item)));
  }
  const Array host = items.to(Device()).contiguous();
  file_.write(host.raw_data(), host.size_bytes());
  shape_[0] += host.shape()[0];
}

void NpyStack::commit() {
  const std::string header = detail::format_npy_header(
      description_, transposed_ ? Shape(shape_.rbegin(), shape_.rend()) : shape_, header_bytes_, transposed_);
  file_.rewind();
  file_.write(header.data(), std::ssize(header));
  file_.commit();
}

Array load_npy(const std::filesystem::path& path) { return NpyReader(path).read_all(); }

void save_npy(const std::filesystem::path& path, const Array& array) {
  NpyWriter writer(path, array.shape(), array.dtype());
  writer.write(array);
  writer.commit();
}

}  // namespace isokern
