#include "codegen/cuda/fold.hpp"

#include <bit>
#include <limits>

#include "core/dtypes.hpp"

namespace isokern::detail::codegen::ptx {
namespace {

uint64_t identity_bits(const Code::Output& output) {
  const bool is_wide = itemsize(output.dtype) == 8;
  const uint64_t ones = is_wide ? UINT64_MAX : UINT32_MAX;
  const uint64_t sign = ones / 2 + 1;
  if (output.fold == Fold::sum) return is_float(output.dtype) ? sign : 0;
  const bool is_least = output.fold == Fold::minimum;
  if (!is_float(output.dtype)) return (is_least ? ones : 0) ^ (is_signed(output.dtype) ? sign : 0);
  const uint64_t infinity = is_wide ? std::bit_cast<uint64_t>(std::numeric_limits<double>::infinity())
                                    : std::bit_cast<uint32_t>(std::numeric_limits<float>::infinity());
  return infinity | (is_least ? 0 : sign);
}

}  // namespace

std::string identity_of(const Code::Output& output) { return fmt::format("{:#x}", identity_bits(output)); }

Reg combine(Text& text, const Code::Output& output, const Reg& earlier, const Reg& later) {
  const DType type = output.dtype;
  const auto typed = [&](std::string_view name) { return fmt::format("{}.{}", name, arithmetic_type(type)); };
  if (output.fold == Fold::sum)
    return text.compute(type, typed(is_float(type) ? "add.rn" : "add"), earlier, later);
  const bool is_least = output.fold == Fold::minimum;
  if (!is_float(type)) return text.compute(type, typed(is_least ? "min" : "max"), earlier, later);
  const Reg is_nan = text.compute(DType::boolean, typed("setp.nan"), earlier, earlier);
  const Reg stays =
      text.compute(DType::boolean, typed(is_least ? "setp.le.or" : "setp.ge.or"), earlier, later, is_nan);
  return text.compute(type, typed("selp"), earlier, later, stays);
}

Reg combine_all(Text& text, const Code::Output& output, Regs nodes) {
  for (size_t half = 1; half < nodes.size(); half *= 2) {
    for (size_t left = 0; left < nodes.size(); left += 2 * half)
      nodes[left] = combine(text, output, nodes[left], nodes[left + half]);
  }
  return nodes[0];
}

Reg shuffled(Text& text, DType type, const Reg& value, std::string_view mode, const Reg& lane) {
  if (itemsize(type) == 4)
    return text.compute(type, fmt::format("shfl.sync.{}.b32", mode), value, lane, kLanes - 1, -1);
  const auto [low, high] = text.split(value);
  const Reg other_low = shuffled(text, DType::uint32, low, mode, lane);
  const Reg other_high = shuffled(text, DType::uint32, high, mode, lane);
  return text.compute(type, "mov.b64", fmt::format("{{{}, {}}}", other_low, other_high));
}

Reg write_fold(Text& text, const Code::Output& output, const Tiling& tiling, const Regs& values,
               const Regs& present) {
  const std::string select = fmt::format("selp.{}", bits_type(output.dtype));
  const std::string identity = identity_of(output);
  Regs totals;
  for (int first = 0; first < tiling.per_thread(); first += tiling.width) {
    Regs padded;
    for (int element = first; element < first + tiling.width; ++element)
      padded.push_back(text.compute(output.dtype, select, values[element], identity, present[element]));
    Reg total = combine_all(text, output, padded);
    for (int distance = 1; distance < kLanes; distance *= 2)
      total =
          combine(text, output, total, shuffled(text, output.dtype, total, "down", std::to_string(distance)));
    totals.push_back(total);
  }
  return combine_all(text, output, totals);
}

}  // namespace isokern::detail::codegen::ptx
