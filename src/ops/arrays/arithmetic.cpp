#include "ops/arrays/arithmetic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/layout.hpp"
#include "core/operand_plan.hpp"
#include "core/placement.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/arrays/operators.hpp"
#include "ops/scalar_bits.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

// Converted copies of this size stay in a CPU's last cache.
constexpr int64_t kConvertedBytes = 4 << 20;

DType sum_dtype(std::string_view operation, DType input, std::optional<DType> asked) {
  if (!asked) {
    if (is_float(input)) return input;
    return is_signed(input) || input == DType::boolean ? DType::int64 : DType::uint64;
  }
  if (is_complex(*asked) || *asked == DType::boolean || (is_float(input) && !is_float(*asked))) {
    throw InvalidArgument(fmt::format("{}: {} cannot be summed as {}; dtype must be {}", operation,
                                      dtype_name(input), dtype_name(*asked),
                                      is_float(input) ? "a float" : "an integer or a float"));
  }
  return *asked;
}

std::optional<Walk> walk_of(const OperandPlan& plan) {
  if (plan.axes().size() > Walk::kMostAxes) return {};
  Walk walk;
  walk.rank = std::max(static_cast<int>(plan.axes().size()), 1);
  std::transform(plan.axes().rbegin(), plan.axes().rend(), walk.axes, [](const OperandPlan::Axis& axis) {
    return Walk::Axis{axis.extent, axis.strides[0], axis.strides[1]};
  });
  return walk;
}

void walk_packed_lines(ArrayOperands& operands, const BatchShape& shape, bool writes_each_element) {
  const auto [outer, length, inner] = shape;
  const Walk::Axis slabs{outer, length * inner, writes_each_element ? length * inner : inner};
  operands.along = {1, {{length, inner, writes_each_element ? inner : 0}}};
  operands.lines = inner == 1 ? Walk{1, {slabs}} : Walk{outer == 1 ? 1 : 2, {{inner, 1, 1}, slabs}};
}

/// What walk_any_lines() gives for packed arrays and one run of axes, at a fraction of its cost.
bool walk_plain_lines(ArrayOperands& operands, const Array& terms, const Shape& axes, const Array& output) {
  if (axes.empty() || !terms.is_contiguous() || !output.is_contiguous()) return false;
  if (std::ranges::adjacent_find(axes, [](int64_t axis, int64_t next) { return next != axis + 1; }) !=
      axes.end())
    return false;
  BatchShape shape{.length = 1};
  for (int axis = 0; axis < terms.rank(); ++axis)
    (axis < axes.front() ? shape.outer : (axis > axes.back() ? shape.inner : shape.length)) *=
        terms.shape()[axis];
  if (shape.length == 1) return false;
  walk_packed_lines(operands, shape, output.size() == terms.size());
  if (shape.outer == 1) operands.lines.axes[shape.inner == 1 ? 0 : 1] = {};
  return true;
}

bool walk_any_lines(ArrayOperands& operands, const Array& terms, const Shape& axes, const Array& output) {
  OperandPlan across({terms, output}, all_axes(terms.rank(), axes));
  across.follow_memory_of(0);
  const std::optional<Walk> lines = walk_of(across);
  const std::optional<Walk> along = walk_of(OperandPlan({terms, output}, axes));
  if (!lines || !along) return false;
  operands.lines = *lines;
  operands.along = *along;
  return true;
}

}  // namespace

Arithmetic Arithmetic::of(std::string_view operation, Op op, DType input, std::optional<DType> asked,
                          const std::optional<Array>& out, bool segmented) {
  if (is_complex(input)) {
    throw InvalidArgument(
        fmt::format("{}: the dtype {} is not supported; take the real or the imaginary parts", operation,
                    dtype_name(input)));
  }
  if (asked && op != Op::sum)
    throw InvalidArgument(fmt::format("{}: dtype applies to sums alone; leave it out", operation));
  if (!asked && out && out->dtype() == input && input != DType::boolean) asked = input;
  const DType values = op == Op::sum ? sum_dtype(operation, input, asked) : input;
  const DType word = is_float(values) ? DType::float32 : (is_signed(values) ? DType::int32 : DType::uint32);
  const bool widens = !is_float(values) && itemsize(values) == 8 && itemsize(input) < 8 && !segmented;
  return {op, input, itemsize(values) < 4 ? word : values, locates(op) ? DType::int64 : values, widens};
}

Arithmetic Arithmetic::of_parts(std::string_view operation, Op op, DType input, std::optional<DType> asked,
                                const std::optional<Array>& out, bool segmented) {
  if (!is_complex(input) || op != Op::sum) return of(operation, op, input, asked, out, segmented);
  if (asked && !is_complex(*asked)) {
    throw InvalidArgument(fmt::format("{}: {} cannot be summed as {}; dtype must be complex", operation,
                                      dtype_name(input), dtype_name(*asked)));
  }
  return of(operation, op, part_dtype(input), part_dtype(asked.value_or(input)), {}, segmented);
}

// A narrow integer's bits come sign-extended, and so serve the working dtype too.
uint64_t Arithmetic::initial_bits(const Scalar& initial) const {
  return scalar_bits("scan", "the initial value", initial, is_half(result) ? working : result);
}

// Of equal floats the first wins, which shows in the sign of a zero.
bool Arithmetic::commutes() const { return !is_float(working) && !locates(op); }

DType Arithmetic::written() const { return locates(op) ? DType::int64 : working; }

// Signed and unsigned integers of one size have the same sums, bit for bit.
bool Arithmetic::converts_input() const {
  return !widens && (itemsize(input) != itemsize(working) || is_float(input) != is_float(working));
}

int64_t Arithmetic::widest_bytes() const { return std::max(itemsize(input), itemsize(working)); }

int64_t Arithmetic::most_elements(const LineKernel& kernel, const Device& device, bool resident) const {
  const bool copies = !kernel.loads_any && (converts_input() || result != written());
  return (copies && !device.is_gpu() ? kConvertedBytes : chunk_bytes(device, resident)) / widest_bytes();
}

// The identity of a minimum or a maximum must stay the largest or the lowest value.
Array Arithmetic::finished(const Array& written) const { return cast(written, result, op != Op::sum); }

void Arithmetic::describe(ArrayOperands& operands) const {
  operands.op = op;
  operands.dtype = working;
  operands.widens = widens;
  operands.input_dtype = input;
  operands.output_dtype = result;
}

bool Arithmetic::run_in_place(const LineKernel& kernel, const Device& device, ArrayOperands operands,
                              const Array& terms, const Shape& axes, const Array& output) const {
  if (!kernel.loads_any || terms.device() != memory_of(device) || output.device() != terms.device())
    return false;
  const auto [lowest, end] = address_range(terms);
  if (std::max({end - lowest, terms.size() * widest_bytes(), output.size_bytes()}) >
      chunk_bytes(device, true))
    return false;
  if (!walk_plain_lines(operands, terms, axes, output) && !walk_any_lines(operands, terms, axes, output))
    return false;
  describe(operands);
  operands.input = terms.raw_data();
  operands.output = output.raw_data();
  kernel.run(device, operands);
  return true;
}

void Arithmetic::run_packed(const LineKernel& kernel, const Device& device, ArrayOperands operands,
                            int64_t outputs) const {
  describe(operands);
  walk_packed_lines(operands, operands.shape, outputs == operands.shape.lines() * operands.shape.length);
  if (kernel.loads_any) return kernel.run(device, operands);
  operands.output_dtype = written();
  const Device memory = memory_of(device);
  std::optional<Array> converted;
  if (converts_input()) {
    const int64_t count = operands.shape.lines() * operands.shape.length;
    converted = cast(Array::wrap(const_cast<void*>(operands.input), {count}, input, memory), working);
    operands.input_dtype = working;
    operands.input = converted->raw_data();
  }
  if (result == written() || outputs == 0) return kernel.run(device, operands);
  const Array wide = Array::empty({outputs}, working, memory);
  const Array output =
      Array::wrap(std::exchange(operands.output, wide.raw_data()), {outputs}, result, memory);
  kernel.run(device, operands);
  copy(output, finished(wide));
}

}  // namespace isokern::detail
