#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/array.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/error.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern {
namespace {

/// Dtypes of one size share a kernel. Complex numbers that are too wide for it, or not aligned, go by their
/// parts.
void copy_strided(const Array& destination, const Array& source) {
  const int64_t bytes = itemsize(source.dtype());
  const auto is_word = [&](const Array& array) {
    return bytes <= 8 && reinterpret_cast<uintptr_t>(array.raw_data()) % bytes == 0;
  };
  if (!is_word(destination) || !is_word(source)) return detail::map_elements(destination, source);
  const DType word =
      bytes == 8 ? DType::float64 : detail::dtype_holding(detail::DTypeKind::unsigned_integer, bytes).value();
  const auto words = [&](const Array& array) {
    return Array::wrap(array.raw_data(), array.shape(), word, array.device(), array.strides());
  };
  detail::map_elements(words(destination), words(source));
}

}  // namespace

void copy(const Array& destination, const Array& source) {
  if (destination.shape() != source.shape() || destination.dtype() != source.dtype()) {
    throw InvalidArgument(fmt::format("copy: the source is {} of shape {} and the destination {} of shape {}",
                                      dtype_name(source.dtype()), detail::format_shape(source.shape()),
                                      dtype_name(destination.dtype()),
                                      detail::format_shape(destination.shape())));
  }
  if (source.size() == 0 || detail::same_elements(destination, source)) return;
  if (detail::share_elements(destination, source)) {
    throw InvalidArgument("copy: the source and the destination overlap; copy through a third array");
  }
  if (!destination.is_contiguous() && detail::may_repeat_elements(destination))
    throw InvalidArgument("copy: the destination's strides reach an element more than once");
  if (destination.is_contiguous() && source.is_contiguous()) {
    detail::transfer(destination.device(), destination.raw_data(), source.device(), source.raw_data(),
                     source.size_bytes());
  } else if (destination.device() == source.device()) {
    copy_strided(destination, source);
  } else {
    copy(destination, source.is_contiguous() ? source.to(destination.device()) : source.contiguous());
  }
}

Array Array::to(const Device& device) const {
  if (detail::memory_of(device) == device_) return *this;
  Array result = empty(shape_, dtype_, device);
  copy(result, *this);
  return result;
}

Array Array::contiguous() const {
  if (is_contiguous()) return *this;
  Array result = empty(shape_, dtype_, device_);
  copy(result, *this);
  return result;
}

std::string digest(const Array& array) {
  const Array host = array.to(Device()).contiguous();
  return fmt::format("{:016x}", XXH3_64bits(host.raw_data(), host.size_bytes()));
}

}  // namespace isokern
