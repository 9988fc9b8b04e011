#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/layout.hpp"
#include "core/text.hpp"
#include "isokern/detail/view_storage.hpp"
#include "isokern/error.hpp"
#include "isokern/stream.hpp"

namespace isokern::detail {
namespace {

Shape extents_of(const ViewBytes& view) { return {view.extents, view.extents + view.rank}; }

/// The bytes from the first element to the end of the last.
int64_t checked_span_bytes(const ViewBytes& view) {
  if (view.device.kind() == DeviceKind::automatic)
    throw InvalidArgument("a view cannot live on auto; name the device that is to hold it");
  if (checked_size(extents_of(view), DType::uint8) == 0) return 0;
  long double span = 1;
  for (int axis = 0; axis < view.rank; ++axis) {
    if (view.strides[axis] < 0)
      throw InvalidArgument(fmt::format("a view's stride cannot be negative, as {} is", view.strides[axis]));
    span += static_cast<long double>(view.extents[axis] - 1) * view.strides[axis];
  }
  span *= view.element_bytes;
  if (span > 0x1p52)
    throw OutOfMemory(
        fmt::format("a view of extents {} is too large for any memory", format_shape(extents_of(view))));
  return static_cast<int64_t>(span);
}

/// The widest unsigned dtype that divides an element and the addresses.
DType word_for(int64_t element_bytes, const void* first, const void* second) {
  const auto bits = element_bytes | reinterpret_cast<intptr_t>(first) | reinterpret_cast<intptr_t>(second);
  if (bits % 4 == 0) return bits % 8 == 0 ? DType::uint64 : DType::uint32;
  return bits % 2 == 0 ? DType::uint16 : DType::uint8;
}

/// With one more axis, for the words of an element.
Array as_words(const ViewBytes& view, DType word) {
  const int64_t words = view.element_bytes / itemsize(word);
  Shape shape = extents_of(view);
  Shape strides(view.strides, view.strides + view.rank);
  for (int64_t& stride : strides) stride *= words;
  shape.push_back(words);
  strides.push_back(1);
  return Array::wrap(view.data, shape, word, view.device, strides);
}

}  // namespace

Array allocate_view(const ViewBytes& view, bool zeroed) {
  const Shape bytes = {checked_span_bytes(view)};
  Array memory = zeroed ? Array::zeros(bytes, DType::uint8, view.device)
                        : Array::empty(bytes, DType::uint8, view.device);
  // The view may be used on any stream.
  if (view.device.is_gpu()) Stream::current(view.device).synchronize();
  return memory;
}

void check_wrapped_view(const ViewBytes& view) {
  if (checked_span_bytes(view) > 0 && view.data == nullptr)
    throw InvalidArgument("a view with elements cannot wrap a null pointer");
}

void check_viewable(const Array& array, DType dtype, int rank) {
  if (array.dtype() != dtype || array.rank() != rank) {
    throw InvalidArgument(fmt::format("a view of {} with {} axes cannot hold an array of {} with shape {}",
                                      dtype_name(dtype), rank, dtype_name(array.dtype()),
                                      format_shape(array.shape())));
  }
  const Shape strides = array.strides();
  for (int axis = 0; axis < rank; ++axis) {
    if (strides[axis] < 0 && array.shape()[axis] > 1)
      throw InvalidArgument("a view cannot run backwards; call contiguous() on the array");
  }
}

void refuse_layout(const Array& array) {
  throw InvalidArgument(
      fmt::format("an array with strides {} does not have the view's layout; use Layout::stride",
                  format_shape(array.strides())));
}

void refuse_index(const char* label, int axis, int64_t index, int64_t extent) {
  throw InvalidArgument(fmt::format("view {}: index {} of axis {} is outside its extent {}", quoted(label),
                                    index, axis, extent));
}

void refuse_slice(const char* label, int axis, int64_t begin, int64_t end, int64_t extent) {
  throw InvalidArgument(fmt::format("view {}: the slice {} to {} of axis {} is outside its extent {}",
                                    quoted(label), begin, end, axis, extent));
}

void copy_view(const ViewBytes& destination, const ViewBytes& source) {
  if (extents_of(destination) != extents_of(source)) {
    throw InvalidArgument(fmt::format("deep_copy: the source has extents {} and the destination {}",
                                      format_shape(extents_of(source)),
                                      format_shape(extents_of(destination))));
  }
  const DType word = word_for(source.element_bytes, destination.data, source.data);
  copy(as_words(destination, word), as_words(source, word));
}

void fill_view(const ViewBytes& destination, const void* value) {
  const Array on_host = Array::empty({destination.element_bytes}, DType::uint8);
  std::memcpy(on_host.raw_data(), value, destination.element_bytes);
  const Array beside = on_host.to(destination.device);
  const Shape no_strides(destination.rank);
  Shape extents = extents_of(destination);
  for (int axis = 0; axis < destination.rank; ++axis) {
    if (destination.strides[axis] == 0) extents[axis] = std::min<int64_t>(extents[axis], 1);
  }
  ViewBytes distinct = destination;
  distinct.extents = extents.data();
  ViewBytes repeated = distinct;
  repeated.data = beside.raw_data();
  repeated.strides = no_strides.data();
  copy_view(distinct, repeated);
}

}  // namespace isokern::detail
