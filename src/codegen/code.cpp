#include "codegen/code.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>

#include "core/dtypes.hpp"

namespace isokern::detail::codegen {

bool Code::has(Opcode opcode) const {
  return std::ranges::count(instructions, opcode, &Instruction::opcode) > 0;
}

bool Code::has(DType type) const { return std::ranges::count(instructions, type, &Instruction::type) > 0; }

std::string Code::fingerprint() const {
  std::vector<uint64_t> words;
  const auto add = [&](auto... numbers) { (words.push_back(static_cast<uint64_t>(numbers)), ...); };
  add(instructions.size(), inputs.size(), tables.size(), outputs.size(), parameters);
  for (const Instruction& each : instructions)
    add(each.opcode, each.type, each.a, each.b, each.c, each.immediate);
  for (const std::optional<DType>& dtype : inputs) add(dtype.has_value(), dtype.value_or(DType::int64));
  for (const DType dtype : tables) add(dtype);
  for (const Output& output : outputs) add(output.dtype, output.value, output.fold, output.is_per_row);
  for (const std::vector<uint64_t>& entries : lookups) {
    add(entries.size());
    words.insert(words.end(), entries.begin(), entries.end());
  }
  const XXH128_hash_t hash = XXH3_128bits(words.data(), words.size() * sizeof(uint64_t));
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

DType loaded_type(DType stored) {
  if (stored == DType::boolean || itemsize(stored) >= 4) return stored;
  return info_of(stored).kind == DTypeKind::signed_integer ? DType::int32 : DType::uint32;
}

}  // namespace isokern::detail::codegen
