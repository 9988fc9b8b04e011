#include "core/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

/// A stride, and the most times that it may be taken.
using Steps = std::vector<std::pair<int64_t, int64_t>>;

/// Whether the steps from `first` on, which are sorted from the longest down, can add up to `distance`.
bool can_walk(const Steps& steps, size_t first, int64_t distance) {
  int64_t divisor = 0;
  int64_t later_reach = 0;
  for (size_t k = first; k < steps.size(); ++k) {
    divisor = std::gcd(divisor, steps[k].first);
    if (k > first) later_reach += steps[k].first * steps[k].second;
  }
  if (divisor == 0 || distance % divisor != 0) return distance == 0;
  const auto [stride, most] = steps[first];
  for (int64_t taken = std::min(most, distance / stride);
       taken >= 0 && distance - taken * stride <= later_reach; --taken) {
    if (can_walk(steps, first + 1, distance - taken * stride)) return true;
  }
  return false;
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

int resolve_axis(std::string_view operation, int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    throw InvalidArgument(fmt::format("{}: axis {} does not exist; the input has {} {}", operation, axis,
                                      rank, rank == 1 ? "axis" : "axes"));
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Shape resolve_axes(std::string_view operation, Shape axes, int rank) {
  for (int64_t& axis : axes) {
    axis = resolve_axis(operation, axis, rank);
    if (std::find(axes.begin(), &axis, axis) != &axis)
      throw InvalidArgument(fmt::format("{}: axis {} is named twice", operation, axis));
  }
  return axes;
}

int64_t broadcast_stride(const Array& array, int64_t axis, int64_t rank) {
  const int64_t own = axis - (rank - array.rank());
  return own < 0 || array.shape()[own] == 1 ? 0 : array.strides()[own];
}

Array parts_of(const Array& array) {
  if (array.rank() == Array::kMaxRank) {
    throw InvalidArgument(fmt::format("complex numbers are summed in arrays of at most {} axes, not {}",
                                      Array::kMaxRank - 1, array.rank()));
  }
  return pieces_of(array, part_dtype(array.dtype()));
}

Array pieces_of(const Array& array, DType dtype) {
  const int64_t pieces = itemsize(array.dtype()) / itemsize(dtype);
  Shape shape = array.shape();
  Shape strides = array.strides();
  for (int64_t& stride : strides) stride *= pieces;
  shape.push_back(pieces);
  strides.push_back(1);
  return Array::wrap(array.raw_data(), std::move(shape), dtype, array.device(), std::move(strides),
                     std::make_shared<Array>(array));
}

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

bool same_elements(const Array& a, const Array& b) {
  if (a.raw_data() != b.raw_data() || a.device() != b.device() || a.dtype() != b.dtype() ||
      a.shape() != b.shape())
    return false;
  if (a.is_contiguous() && b.is_contiguous()) return true;
  const Shape a_strides = a.strides();
  const Shape b_strides = b.strides();
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] > 1 && a_strides[axis] != b_strides[axis]) return false;
  }
  return true;
}

bool may_overlap(const Array& a, const Array& b) {
  if (a.device() != b.device() || a.size() == 0 || b.size() == 0) return false;
  const auto [a_first, a_end] = address_range(a);
  const auto [b_first, b_end] = address_range(b);
  return a_first < b_end && b_first < a_end;
}

bool share_elements(const Array& a, const Array& b) {
  if (!may_overlap(a, b)) return false;
  // A shared element is some steps up from the lowest of one, and some steps down from the highest of the
  // other.
  std::map<int64_t, int64_t> merged;
  for (const Array* array : {&a, &b}) {
    const Shape strides = array->strides();
    for (int axis = 0; axis < array->rank(); ++axis)
      merged[std::abs(strides[axis])] += array->shape()[axis] - 1;
  }
  std::erase_if(merged, [](const auto& step) { return step.first == 0 || step.second == 0; });
  const int64_t distance = (address_range(b).second - address_range(a).first) / itemsize(a.dtype()) - 1;
  return can_walk({merged.rbegin(), merged.rend()}, 0, distance);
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
