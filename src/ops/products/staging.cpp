#include "ops/products/staging.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/operand_plan.hpp"
#include "core/placement.hpp"
#include "isokern/fuse.hpp"

namespace isokern::detail {
namespace {

/// The axes, from the slowest in memory to the fastest.
Shape memory_order(const Array& array) {
  const Shape strides = array.strides();
  Shape order = all_axes(array.rank());
  std::ranges::sort(order, {}, [&](int64_t axis) { return std::pair(-std::abs(strides[axis]), axis); });
  return order;
}

struct AsType {
  DType dtype;

  Traced operator()(const Traced& x) const { return x.astype(dtype); }
};

const Fused<AsType>& conversion_to(DType dtype) {
  static const auto& all = *[] {
    auto* conversions = new std::vector<Fused<AsType>>;
    for (const DTypeInfo& row : kDTypes) conversions->emplace_back(AsType{row.dtype});
    return conversions;
  }();
  return all[static_cast<size_t>(dtype)];
}

}  // namespace

int64_t span_of(const Array& array) {
  const auto [lowest, end] = address_range(array);
  return (end - lowest) / itemsize(array.dtype());
}

Array empty_like(const Array& like, DType dtype, const Device& device) {
  const Shape order = memory_order(like);
  Shape strides(order.size());
  int64_t size = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = size;
    size *= like.shape()[*axis];
  }
  return Array::empty({size}, dtype, device).as_strided(like.shape(), std::move(strides));
}

Array staged(const Array& array, DType dtype, const Device& device) {
  Array result = empty_like(array, dtype, device);
  const bool must_move = dtype != array.dtype() && array.device() != memory_of(device);
  convert_into(result, must_move ? staged(array, array.dtype(), device) : array, device);
  return result;
}

void convert_into(const Array& destination, const Array& source, const Device& device) {
  const Shape order = memory_order(destination);
  if (destination.dtype() == source.dtype())
    return copy(destination.transpose(order), source.transpose(order));
  conversion_to(destination.dtype())
      .with({.device = device, .out = destination.transpose(order)})(source.transpose(order));
}

}  // namespace isokern::detail
