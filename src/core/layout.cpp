#include "core/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

std::pair<intptr_t, intptr_t> address_range(const Array& array) {
  auto first = reinterpret_cast<intptr_t>(array.raw_data());
  if (array.is_contiguous()) return {first, first + array.size_bytes()};
  const int64_t bytes = itemsize(array.dtype());
  intptr_t end = first + bytes;
  const Shape strides = array.strides();
  for (int axis = 0; axis < array.rank(); ++axis) {
    const int64_t reach = (array.shape()[axis] - 1) * strides[axis] * bytes;
    (reach < 0 ? first : end) += reach;
  }
  return {first, end};
}

}  // namespace

int64_t checked_size(const Shape& shape, DType dtype) {
  if (shape.size() > Array::kMaxRank) {
    throw InvalidArgument(fmt::format("an array has at most {} axes, not {}", Array::kMaxRank, shape.size()));
  }
  // Empty axes count as 1, so that no product of some of the extents can overflow later.
  auto bytes = static_cast<double>(itemsize(dtype));
  for (const int64_t extent : shape) {
    if (extent < 0)
      throw InvalidArgument(fmt::format("the shape {} has a negative extent", format_shape(shape)));
    bytes *= static_cast<double>(std::max<int64_t>(extent, 1));
  }
  if (bytes > 0x1p62) {
    throw OutOfMemory(fmt::format("an array of shape {} is too large for any memory", format_shape(shape)));
  }
  int64_t size = 1;
  for (const int64_t extent : shape) size *= extent;
  return size;
}

bool same_elements(const Array& a, const Array& b) {
  return a.raw_data() == b.raw_data() && a.device() == b.device() && a.dtype() == b.dtype() &&
         a.shape() == b.shape() && ((a.is_contiguous() && b.is_contiguous()) || a.strides() == b.strides());
}

bool may_overlap(const Array& a, const Array& b) {
  if (a.device() != b.device() || a.size() == 0 || b.size() == 0) return false;
  const auto [a_first, a_end] = address_range(a);
  const auto [b_first, b_end] = address_range(b);
  return a_first < b_end && b_first < a_end;
}

bool may_repeat_elements(const Array& array) {
  const Shape strides = array.strides();
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (array.shape()[axis] > 1) axes.emplace_back(std::abs(strides[axis]), array.shape()[axis]);
  }
  std::ranges::sort(axes);
  int64_t reach = 0;
  for (const auto& [stride, extent] : axes) {
    if (stride <= reach) return true;
    reach += stride * (extent - 1);
  }
  return false;
}

}  // namespace isokern::detail
