#include "ops/order/keys.hpp"

#include "core/dtypes.hpp"

namespace isokern::detail::order {
namespace {

uint64_t infinity_bits(DType dtype) {
  if (dtype == DType::float16) return 0x7C00;
  if (dtype == DType::bfloat16) return 0x7F80;
  return dtype == DType::float32 ? 0x7F80'0000 : 0x7FF0'0000'0000'0000;
}

}  // namespace

KeyRule<uint64_t> key_rule(DType dtype, Direction direction) {
  const DType real = part_dtype(dtype);
  const uint64_t ones = UINT64_MAX >> (64 - 8 * itemsize(real));
  const uint64_t sign = is_signed(real) ? ones ^ ones >> 1 : 0;
  const uint64_t flip = direction == Direction::descending ? ones ^ sign : sign;
  if (is_float(real)) return {ones ^ sign, flip, infinity_bits(real), ones};
  if (real == DType::boolean) return {ones, flip, 0, 1 ^ flip};
  return {ones, flip, ones, ones};
}

}  // namespace isokern::detail::order
