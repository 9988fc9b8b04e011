#include "ops/products/product.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/placement.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/error.hpp"
#include "isokern/fuse.hpp"
#include "ops/products/parts.hpp"
#include "ops/products/staging.hpp"
#include "ops/products/tuning.hpp"

namespace isokern::detail {
namespace {

/// Kinds in the order in which each holds the one before.
int kind_rank(DType dtype) {
  if (is_integral(dtype)) return dtype == DType::boolean ? 0 : 1;
  return is_complex(dtype) ? 3 : 2;
}

/// What kernels multiply and add in. Booleans are counted, and the count must not wrap.
DType working_dtype(DType result, int64_t terms) {
  if (itemsize(result) >= 4) return result;
  if (is_half(result)) return DType::float32;
  return result == DType::boolean && terms > UINT32_MAX ? DType::int64 : DType::int32;
}

Demand demand_of(const Product& product) {
  const auto& [a, b, out, slides] = product;
  const int64_t bytes = a.size_bytes() + b.size_bytes() + out.size_bytes();
  const double term_bytes = static_cast<double>(out.size_bytes()) * static_cast<double>(product.terms());
  const Work work{
      bytes, term_bytes * tuning::products::kTermNs + static_cast<double>(bytes) * tuning::products::kByteNs,
      bytes};
  Demand demand =
      is_integral(out.dtype()) ? Demand{.work = work} : math_demand(out.dtype(), Divides::no, work);
  for (const Array* operand : {&a, &b}) demand.fp64 |= part_dtype(operand->dtype()) == DType::float64;
  return demand;
}

void multiply_reals(const Product& product, const Device& device) {
  const DType working = working_dtype(product.out.dtype(), product.terms());
  if (working == product.out.dtype()) return multiply_in_parts(product, device);
  const Array sums = empty_like(product.out, working, product.out.device());
  multiply_in_parts({product.a, product.b, sums, product.slides}, device);
  convert_into(product.out, sums, device);
}

Array with_first_axis(const Array& array) {
  Shape shape = array.shape();
  shape.insert(shape.begin(), 1);
  return array.broadcast_to(shape);
}

/// With a first axis for the real and imaginary parts, or for the real one alone.
Array by_parts(const Array& array) {
  return is_complex(array.dtype()) ? parts_of(array).moveaxis(-1, 0) : with_first_axis(array);
}

/// Each part of `a` times each of `b`, as one batch.
void multiply_complex(const Product& product, const Device& device) {
  const Array a = by_parts(product.a);
  const Array b = by_parts(product.b);
  const Array out = by_parts(product.out);
  if (!is_complex(product.a.dtype()) || !is_complex(product.b.dtype())) {
    const int64_t parts = std::max(a.shape()[0], b.shape()[0]);
    if (parts == 1) zero_bytes(out.device(), out.raw_data(), out.size_bytes());
    return multiply_in_parts({a, b, out.slice(0, parts), product.slides}, device);
  }
  const int64_t size = product.out.size();
  Shape shape = product.out.shape();
  Shape strides = product.out.strides();
  shape.insert(shape.begin(), {2, 2});
  strides.insert(strides.begin(), {2 * size, size});
  const Array sums = Array::empty({4, size}, out.dtype(), out.device());
  multiply_in_parts({with_first_axis(a).moveaxis(0, 1), with_first_axis(b), sums.as_strided(shape, strides),
                     product.slides},
                    device);

  static const auto& combine = *new auto(fuse([](const Traced& rr, const Traced& ri, const Traced& ir,
                                                 const Traced& ii) { return std::pair(rr - ii, ri + ir); }));
  const auto sum = [&](int64_t which) { return sums.as_strided({size}, {1}, which * size); };
  const auto part = [&](int64_t which) { return out.as_strided({size}, {2}, which); };
  combine.with({.device = device, .out = {part(0), part(1)}})(sum(0), sum(1), sum(2), sum(3));
}

}  // namespace

DType product_dtype(std::string_view operation, DType a, DType b, std::optional<DType> asked) {
  if (asked && kind_rank(*asked) < std::max(kind_rank(a), kind_rank(b))) {
    throw InvalidArgument(fmt::format("{}: {} and {} cannot be multiplied as {}; convert them first",
                                      operation, dtype_name(a), dtype_name(b), dtype_name(*asked)));
  }
  return asked.value_or(result_type(a, b));
}

void multiply(const Product& product, const std::optional<Device>& requested, const Device& home) {
  const Device device = choose_device(requested, home, demand_of(product));
  const Array& out = product.out;
  if (out.size() == 0) return;
  if (product.terms() == 0) return zero_bytes(out.device(), out.raw_data(), out.size_bytes());
  if (is_complex(out.dtype())) return multiply_complex(product, device);
  multiply_reals(product, device);
}

}  // namespace isokern::detail
