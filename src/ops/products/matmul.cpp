#include <fmt/format.h>

#include <algorithm>

#include "core/layout.hpp"
#include "core/operand_plan.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/products/plans.hpp"

namespace isokern {
namespace detail {
namespace {

Shape batch_of(const Shape& shape) {
  return {shape.begin(), shape.end() - std::min<int64_t>(std::ssize(shape), 2)};
}

}  // namespace

MatmulPlan::MatmulPlan(const ArraySpec& a, const ArraySpec& b, const MatmulOptions& options) {
  const auto refusal = [&](std::string_view reason) {
    return InvalidArgument(fmt::format("matmul: the shapes {} and {} do not multiply: {}",
                                       format_shape(a.shape), format_shape(b.shape), reason));
  };
  if (a.rank() == 0 || b.rank() == 0) throw refusal("each needs an axis; use multiply for a number");
  const int64_t column = b.shape[std::max(b.rank() - 2, 0)];
  if (a.shape.back() != column)
    throw refusal(
        fmt::format("the first has rows of {} and the second columns of {}", a.shape.back(), column));
  try {
    result.shape = broadcast_shapes(batch_of(a.shape), batch_of(b.shape));
  } catch (const InvalidArgument&) {
    throw refusal("the axes before the matrices do not broadcast");
  }
  batch_rank = result.rank();
  if (a.rank() > 1) result.shape.push_back(a.shape[a.rank() - 2]);
  if (b.rank() > 1) result.shape.push_back(b.shape.back());
  result.dtype = product_dtype("matmul", a.dtype, b.dtype, options.dtype);
}

void MatmulPlan::run(const Array& a, const Array& b, const MatmulOptions& options,
                     const Array& output) const {
  enum Operand : uint8_t { kA, kB, kOut };
  const int64_t rank = batch_rank + 2;
  const Shape out_strides = output.strides();
  OperandPlan batch;
  for (int64_t axis = 0; axis < batch_rank; ++axis) {
    batch.append({result.shape[axis],
                  {broadcast_stride(a, axis, rank), broadcast_stride(b, axis, rank), out_strides[axis]}});
  }
  // The batch, two axes of the matrix, and one pixel.
  const auto view = [&](const Array& array, Operand operand, const Shape& extents, const Shape& steps) {
    Shape shape;
    Shape strides;
    for (const OperandPlan::Axis& axis : batch.axes()) {
      const bool repeats = operand != kOut && axis.strides[operand] == 0;
      shape.push_back(repeats && axis.extent > 0 ? 1 : axis.extent);
      strides.push_back(axis.strides[operand]);
    }
    shape.insert(shape.end(), {extents[0], extents[1], 1, 1});
    strides.insert(strides.end(), {steps[0], steps[1], 0, 0});
    return array.as_strided(std::move(shape), std::move(strides));
  };
  const auto step = [&](const Array& array, int from_end) {
    return broadcast_stride(array, rank - from_end, rank);
  };
  const int64_t rows = a.rank() > 1 ? a.shape()[a.rank() - 2] : 1;
  const int64_t columns = b.rank() > 1 ? b.shape().back() : 1;
  const int64_t terms = a.shape().back();
  multiply({view(a, kA, {rows, terms}, {step(a, 2), step(a, 1)}),
            view(b, kB, {columns, terms}, {step(b, 1), step(b, std::min(b.rank(), 2))}),
            view(output, kOut, {columns, rows}, {1, columns})},
           options.device, home_of(a, b));
}

}  // namespace detail

Array matmul(const Array& a, const Array& b, const MatmulOptions& options) {
  return detail::run_product<detail::MatmulPlan>("matmul", a, b, options);
}

}  // namespace isokern
