#include "codegen/cuda/text.hpp"

#include "codegen/code.hpp"
#include "core/dtypes.hpp"

namespace isokern::detail::codegen::ptx {

std::string_view arithmetic_type(DType value) {
  if (value == DType::boolean) return "pred";
  const bool is_wide = itemsize(value) == 8;
  if (is_float(value)) return is_wide ? "f64" : "f32";
  if (is_signed(value)) return is_wide ? "s64" : "s32";
  return is_wide ? "u64" : "u32";
}

std::string_view bits_type(DType value) {
  if (value == DType::boolean) return "pred";
  return itemsize(value) == 8 ? "b64" : "b32";
}

std::string memory_type(DType stored) {
  return fmt::format("{}{}", loaded_type(stored) == DType::int32 ? 's' : 'u', 8 * itemsize(stored));
}

DType raw_type(DType stored) { return stored == DType::boolean ? DType::uint32 : loaded_type(stored); }

Reg Text::fresh(DType type) {
  if (type == DType::boolean) return fmt::format("%p{}", predicates_++);
  return itemsize(type) == 8 ? fmt::format("%d{}", double_words_++) : fmt::format("%r{}", words_++);
}

std::pair<Reg, Reg> Text::split(const Reg& wide) {
  std::pair words{fresh(DType::uint32), fresh(DType::uint32)};
  line("mov.b64 {{{}, {}}}, {}", words.first, words.second, wide);
  return words;
}

Reg Text::argument(DType type, size_t place) {
  return from_raw(type, load(type, fmt::format("arguments+{}", place), "", "param"));
}

Reg Text::load(DType stored, const Reg& address, std::string_view guard, std::string_view space) {
  return compute(raw_type(stored), fmt::format("{}ld.{}.{}", guard, space, memory_type(stored)),
                 fmt::format("[{}]", address));
}

Reg Text::from_raw(DType stored, const Reg& raw) {
  return stored == DType::boolean ? compute(stored, "setp.ne.u32", raw, 0) : raw;
}

Reg Text::to_raw(DType stored, const Reg& value) {
  return stored == DType::boolean ? compute(DType::uint32, "selp.u32", 1, 0, value) : value;
}

std::string Text::finish(size_t argument_bytes, int threads, int resident_blocks) const {
  const std::string residents = resident_blocks > 0 ? fmt::format(" .minnctapersm {}", resident_blocks) : "";
  return fmt::format(
      ".version 7.0\n.target sm_75\n.address_size 64\n{}"
      ".visible .entry {}(.param .align 8 .b8 arguments[{}]) .maxntid {}, 1, 1{} {{\n"
      ".reg .pred %p<{}>;\n.reg .b32 %r<{}>;\n.reg .b64 %d<{}>;\n{}ret;\n}}\n",
      variables_, kEntry, argument_bytes, threads, residents, predicates_ + 1, words_ + 1, double_words_ + 1,
      body_);
}

}  // namespace isokern::detail::codegen::ptx
