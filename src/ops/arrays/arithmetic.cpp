#include "ops/arrays/arithmetic.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isokern/error.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/arrays/operators.hpp"
#include "ops/scalar_bits.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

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
                          const std::optional<Array>& out) {
  if (is_complex(input)) {
    throw InvalidArgument(
        fmt::format("{}: the dtype {} is not supported; take the real or the imaginary parts", operation,
                    dtype_name(input)));
  }
  if (asked && !accumulates(op))
    throw InvalidArgument(
        fmt::format("{}: dtype applies to sums and products alone; leave it out", operation));
  if (!asked && out && out->dtype() == input && input != DType::boolean) asked = input;
  const DType values = accumulates(op) ? sum_dtype(operation, input, asked) : input;
  const DType word = is_float(values) ? DType::float32 : (is_signed(values) ? DType::int32 : DType::uint32);
  return {op, input, itemsize(values) < 4 ? word : values, locates(op) ? DType::int64 : values};
}

Arithmetic Arithmetic::of_parts(std::string_view operation, Op op, DType input, std::optional<DType> asked,
                                const std::optional<Array>& out) {
  if (!is_complex(input) || !accumulates(op)) return of(operation, op, input, asked, out);
  if (asked && !is_complex(*asked)) {
    throw InvalidArgument(fmt::format("{}: {} cannot be summed as {}; dtype must be complex", operation,
                                      dtype_name(input), dtype_name(*asked)));
  }
  return of(operation, op, part_dtype(input), part_dtype(asked.value_or(input)), {});
}

// A narrow integer's bits come sign-extended, and so serve the working dtype too.
uint64_t Arithmetic::initial_bits(const Scalar& initial) const {
  const uint64_t bits = scalar_bits("scan", "the initial value", initial, is_half(result) ? working : result);
  return result == DType::boolean ? std::min<uint64_t>(bits, 1) : bits;
}

// Of equal floats the first wins, which shows in the sign of a zero.
bool Arithmetic::commutes() const { return !is_float(working) && !locates(op); }

DType Arithmetic::written() const { return locates(op) ? DType::int64 : working; }

int64_t Arithmetic::widest_bytes() const { return std::max(itemsize(input), itemsize(working)); }

int64_t Arithmetic::most_elements(const Device& device, bool resident) const {
  return chunk_bytes(device, resident) / widest_bytes();
}

// The identity of a minimum or a maximum must stay the largest or the lowest value.
Array Arithmetic::finished(const Array& written) const { return cast(written, result, op != Op::sum); }

}  // namespace isokern::detail
