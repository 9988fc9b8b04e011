#include "ops/arrays/arithmetic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/placement.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/convert/convert.hpp"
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
  const DType word = is_signed(values) ? DType::int32 : DType::uint32;
  const bool widens = !is_float(values) && itemsize(values) == 8 && itemsize(input) < 8 && !segmented;
  return {op, input, itemsize(values) < 4 ? word : values, locates(op) ? DType::int64 : values, widens};
}

// Signed and unsigned integers of one size have the same sums, bit for bit.
bool Arithmetic::converts_input() const {
  return !widens && (itemsize(input) != itemsize(working) || is_float(input) != is_float(working));
}

int64_t Arithmetic::widest_bytes() const { return std::max(itemsize(input), itemsize(working)); }

int64_t Arithmetic::most_elements(const Device& device, bool resident) const {
  const bool copies = converts_input() || result != written();
  return (copies && !device.is_gpu() ? kConvertedBytes : chunk_bytes(device, resident)) / widest_bytes();
}

Array Arithmetic::loadable(const Array& values) const {
  return converts_input() ? cast(values, working) : values;
}

// The identity of a minimum or a maximum must stay the largest or the lowest value.
Array Arithmetic::finished(const Array& written) const { return cast(written, result, op != Op::sum); }

void Arithmetic::run(const Device& device, ArrayOperands operands, int64_t outputs,
                     void (*kernel)(const Device&, const ArrayOperands&)) const {
  operands.op = op;
  operands.dtype = working;
  operands.widens = widens;
  operands.input_dtype = input;
  const Device memory = memory_of(device);
  std::optional<Array> converted;
  if (converts_input()) {
    const int64_t count = operands.shape.lines() * operands.shape.length;
    converted = loadable(Array::wrap(const_cast<void*>(operands.input), {count}, input, memory));
    operands.input = converted->raw_data();
  }
  if (result == written() || outputs == 0) return kernel(device, operands);
  const Array wide = Array::empty({outputs}, working, memory);
  const Array output =
      Array::wrap(std::exchange(operands.output, wide.raw_data()), {outputs}, result, memory);
  kernel(device, operands);
  copy(output, finished(wide));
}

}  // namespace isokern::detail
