#include "ops/products/parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "backends/dispatch.hpp"
#include "core/dtypes.hpp"
#include "core/placement.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "isokern/fuse.hpp"
#include "ops/products/engine/kernels.hpp"
#include "ops/products/staging.hpp"
#include "ops/products/tuning.hpp"

namespace isokern::detail {
namespace {

/// Items of an axis, unless one item serves for all.
Array items_of(const Array& array, int axis, int64_t begin, int64_t end) {
  return array.shape()[axis] == 1 ? array : array.slice(begin, end, axis);
}

/// The part that makes the items from `begin` to `end` of an axis of `out`.
Product part_of(const Product& whole, int axis, int64_t begin, int64_t end) {
  Product part = whole;
  part.out = whole.out.slice(begin, end, axis);
  const int own = axis - whole.batch_rank();
  if (own < 0) part.a = items_of(whole.a, axis, begin, end);
  if (own <= 0) part.b = items_of(whole.b, axis, begin, end);
  if (own == 1) part.a = whole.a.slice(begin, end, axis - 1);
  if (own >= 2) {
    // A part that lies in the padding keeps one pixel, which it does not read.
    Slide& slide = part.slides[own - 2];
    const int64_t pixels = whole.b.shape()[axis];
    const int64_t first = begin * slide.stride - slide.padding;
    const int64_t kept = std::clamp<int64_t>(first, 0, pixels - 1);
    const int64_t past = first + slide.reach(end - begin, whole.a.shape()[axis]);
    part.b = whole.b.slice(kept, std::clamp(past, kept + 1, pixels), axis);
    slide.padding = kept - first;
  }
  return part;
}

class Parts {
 public:
  Parts(const Device& device, DType dtype)
      : device_(device),
        dtype_(dtype),
        kernels_(kernels_for<ProductKernels>(device)),
        limits_(kernels_.limits(device, dtype)) {}

  void multiply(const Product& product) const {
    if (fits(product)) return multiply_whole(product);
    InterruptScope::poll();
    const int batch_rank = product.batch_rank();
    const Shape& shape = product.out.shape();
    const auto first_long = [&](int from) {
      return static_cast<int>(
          std::find_if(shape.begin() + from, shape.end(), [](int64_t n) { return n > 1; }) - shape.begin());
    };
    if (first_long(0) < batch_rank) return halve(product, first_long(0));
    const int64_t widest = std::max(product.rows(), product.columns());
    if (Product::pixels_of(product.a) == 1 && product.terms() > std::max(widest, kChainLength))
      return halve_terms(product);
    if (widest == 1) return multiply_one(product);
    if (product.rows() == widest) return halve(product, batch_rank + 1);
    halve(product, shape[batch_rank] > 1 ? batch_rank : first_long(batch_rank + 2));
  }

 private:
  int64_t room_for(const Array& array) const {
    if (!device_.is_gpu() || array.device() == device_) return limits_.elements;
    return std::min(limits_.elements, tuning::products::kMostUploadedBytes / itemsize(dtype_));
  }

  bool fits(const Product& product) const {
    const auto& [a, b, out, slides] = product;
    const auto long_axes = std::count_if(out.shape().begin(), out.shape().end() - Product::kOwnAxes,
                                         [](int64_t n) { return n > 1; });
    return long_axes <= kWalkAxes && a.size() <= room_for(a) && b.size() <= room_for(b) &&
           out.size() <= room_for(out) / ceil_div(product.terms(), limits_.piece_terms) &&
           (out.size() == 1 || out.size() <= limits_.multiplications / product.terms());
  }

  void halve(const Product& product, int axis) const {
    const int64_t extent = product.out.shape()[axis];
    multiply(part_of(product, axis, 0, extent / 2));
    multiply(part_of(product, axis, extent / 2, extent));
  }

  /// At the root of the tree of chains.
  void halve_terms(const Product& product) const {
    const int axis = product.batch_rank() + 1;
    const auto root = static_cast<int64_t>(std::bit_floor<uint64_t>(product.terms() - 1));
    const auto half = [&](int64_t begin, int64_t end) {
      Array sums = empty_like(product.out, dtype_, product.out.device());
      multiply({product.a.slice(begin, end, axis), product.b.slice(begin, end, axis), sums, product.slides});
      return sums;
    };
    static const auto& add = *new auto(fuse([](const Traced& x, const Traced& y) { return x + y; }));
    add.with({.device = device_, .out = product.out})(half(0, root), half(root, product.terms()));
  }

  /// One output, whose image may be far larger than its patch.
  void multiply_one(const Product& product) const {
    const int across = product.out.rank() - 1;
    const Product patch = part_of(part_of(product, across, 0, 1), across - 1, 0, 1);
    if (fits(patch)) return multiply_whole(patch);
    throw Unsupported(
        fmt::format("conv2d: one filter spans {} elements, and {} takes {} at most; use the CPU",
                    std::max(patch.a.size(), patch.b.size()), device_.name(), room_for(patch.b)));
  }

  bool is_within_reach(const Array& array) const {
    return array.device() == memory_of(device_) && span_of(array) <= limits_.elements;
  }

  Array operand(const Array& array) const {
    // Integers of one size wrap alike.
    const bool serves = array.dtype() == dtype_ || (is_integral(array.dtype()) && is_integral(dtype_) &&
                                                    itemsize(array.dtype()) == itemsize(dtype_));
    return serves && is_within_reach(array) ? array : staged(array, serves ? array.dtype() : dtype_, device_);
  }

  void multiply_whole(const Product& product) const {
    const bool is_direct = is_within_reach(product.out) && span_of(product.out) == product.out.size();
    const Array out = is_direct ? product.out : empty_like(product.out, dtype_, device_);
    kernels_.multiply(device_, ProductJob({operand(product.a), operand(product.b), out, product.slides}));
    if (!is_direct) convert_into(product.out, out, device_);
  }

  Device device_;
  DType dtype_;
  ProductKernels kernels_;
  ProductLimits limits_;
};

}  // namespace

void multiply_in_parts(const Product& product, const Device& device) {
  Parts(device, product.out.dtype()).multiply(product);
}

}  // namespace isokern::detail
