#include <fmt/format.h>

#include "backends/jit/dialect.hpp"
#include "backends/jit/loop_probe.hpp"
#include "codegen/jit/syntax.hpp"
#include "core/dtypes.hpp"

namespace isokern::detail::codegen::shader {
namespace {

constexpr std::string_view kWgslReport = R"(
fn report(code: u32, value: U64) {{
  if atomicExchange(&array{0}[{1}], 1u) != 0u {{ return; }}
  atomicStore(&array{0}[{1} + 1u], code);
  atomicStore(&array{0}[{1} + 2u], value.x);
  atomicStore(&array{0}[{1} + 3u], value.y);
}}
)";

// Other threads write the rest of the word.
constexpr std::string_view kNarrowStore = R"(
fn store{0}(offset: u32, value: u32) {{
  let place = {1} + offset;
  let shift = place % {2}u * {3}u;
  atomicAnd(&array{0}[place / {2}u], ~({4}u << shift));
  atomicOr(&array{0}[place / {2}u], (value & {4}u) << shift);
}}
)";

std::string_view wgsl_type(DType type) {
  if (type == DType::boolean) return "bool";
  if (type == DType::float32) return "f32";
  return itemsize(type) == 8 ? "U64" : "u32";
}

/// Of 32-bit integers and bool. WGSL's own operators serve those without a sign.
std::string word_pattern(Opcode opcode, DType type) {
  const bool has_sign = type == DType::int32;
  switch (opcode) {
    case Opcode::add: return "({0} + {1})";
    case Opcode::subtract: return "({0} - {1})";
    case Opcode::multiply: return "({0} * {1})";
    case Opcode::divide: return has_sign ? "u32(i32({0}) / i32({1}))" : "({0} / {1})";
    case Opcode::minimum: return has_sign ? "u32(min(i32({0}), i32({1})))" : "min({0}, {1})";
    case Opcode::maximum: return has_sign ? "u32(max(i32({0}), i32({1})))" : "max({0}, {1})";
    case Opcode::shift_left: return "({0} << {1})";
    case Opcode::shift_right: return has_sign ? "u32(i32({0}) >> {1})" : "({0} >> {1})";
    case Opcode::less: return has_sign ? "(i32({1}) > i32({0}))" : "({1} > {0})";
    case Opcode::less_equal: return has_sign ? "(i32({1}) >= i32({0}))" : "({1} >= {0})";
    default: return "({0} == {1})";
  }
}

std::string pair_pattern(Opcode opcode, DType type) {
  const std::string sign = type == DType::int64 ? "signed_" : "";
  switch (opcode) {
    case Opcode::add: return "add64({0}, {1})";
    case Opcode::subtract: return "subtract64({0}, {1})";
    case Opcode::multiply: return "multiply64({0}, {1})";
    case Opcode::divide: return sign + "divide64({0}, {1})";
    case Opcode::minimum: return "select({1}, {0}, " + sign + "less64({0}, {1}))";
    case Opcode::maximum: return "select({0}, {1}, " + sign + "less64({0}, {1}))";
    case Opcode::shift_left: return "shift_left64({0}, {1}.x)";
    case Opcode::shift_right: return sign + "shift_right64({0}, {1}.x)";
    case Opcode::less: return sign + "less64({0}, {1})";
    case Opcode::less_equal: return "!" + sign + "less64({1}, {0})";
    default: return "all({0} == {1})";
  }
}

std::string conversion_pattern(DType to, DType from) {
  if (to == from) return "{0}";
  if (from == DType::float32) {
    if (itemsize(to) == 4) return to == DType::int32 ? "u32(i32({0}))" : "u32({0})";
    return "from_float({0})";
  }
  if (to == DType::float32) {
    if (itemsize(from) == 4) return from == DType::int32 ? "f32(i32({0}))" : "f32({0})";
    return from == DType::int64 ? "signed_to_float({0})" : "to_float({0})";
  }
  if (itemsize(to) == itemsize(from)) return "{0}";
  if (itemsize(to) == 4) return "{0}.x";
  return from == DType::int32 ? "widen_signed({0})" : "U64({0}, 0u)";
}

class WgslSyntax final : public Syntax {
 public:
  WgslSyntax(const Code& code, const Layout& layout, const jit::Limits& limits, bool is_software)
      : code_(code),
        layout_(layout),
        has_wide_product_(limits.has_native_int64),
        has_wide_fma_(limits.has_native_float64 && is_software) {}

  std::string constant(DType /*type*/, std::string_view name, std::string_view value) const override {
    return fmt::format("let {} = {};\n", name, value);
  }

  std::string variable(DType type, std::string_view name, std::string_view value) const override {
    return fmt::format("var {}: {} = {};\n", name, wgsl_type(type), value);
  }

  std::string pattern(const Instruction& instruction, DType from) const override {
    const DType type = instruction.type;
    switch (instruction.opcode) {
      case Opcode::multiply_high: return "high_product({0}, {1})";
      case Opcode::bit_and: return "({0} & {1})";
      case Opcode::bit_or: return "({0} | {1})";
      case Opcode::bit_xor: return type == DType::boolean ? "({0} != {1})" : "({0} ^ {1})";
      case Opcode::bit_not: return type == DType::boolean ? "!{0}" : "~{0}";
      case Opcode::select: return "select({2}, {1}, {0})";
      case Opcode::convert: return conversion_pattern(type, from);
      case Opcode::bit_cast:
        if (wgsl_type(type) == wgsl_type(from)) return "{0}";
        return type == DType::float32 ? "as_float({0})" : "as_uint({0})";
      default:
        if (from == DType::float32) return float_pattern(instruction);
        return (itemsize(from) == 8 ? pair_pattern : word_pattern)(instruction.opcode, from);
    }
  }

  std::string pair(std::string_view low, std::string_view high) const override {
    return fmt::format("U64({}, {})", low, high);
  }

  std::string load(int operand, std::string_view offset, bool is_wide) const override {
    const int holder = layout_.operands[operand].holder;
    const std::string place = fmt::format("({} + {}{})", start(operand), offset, is_wide ? ".x" : "");
    const int64_t bits = bits_of(operand);
    if (bits >= 32) return fmt::format("array{}[{}]", holder, place);
    const std::string word = fmt::format("array{}[{} / {}u]", holder, place, 32 / bits);
    return fmt::format("(({} >> ({} % {}u * {}u)) & {}u)",
                       is_atomic(holder) ? "atomicLoad(&" + word + ")" : word, place, 32 / bits, bits,
                       (1 << bits) - 1);
  }

  std::string store(int operand, std::span<const std::string> offsets,
                    std::span<const std::string> words) const override {
    const int64_t bits = bits_of(operand);
    const size_t together = bits < 32 && layout_.packs_words ? 32 / bits : 1;
    std::string text;
    for (size_t k = 0; k < words.size(); k += together) {
      text += bits < 32
                  ? store_narrow(operand, offsets.subspan(k, together), words.subspan(k, together))
                  : fmt::format("array{}[{} + {}] = {};\n", operand, start(operand), offsets[k], words[k]);
    }
    return text;
  }

  std::string program(std::string_view body) const override {
    std::string text(jit::embedded_source("backends/webgpu/prelude.wgsl"));
    text += jit::embedded_source("codegen/jit/pairs.wgsl");
    text += fmt::format("fn high_product(a: u32, b: u32) -> u32 {{ return {}; }}\n",
                        has_wide_product_ ? "u32((u64(a) * u64(b)) >> 32u)" : "multiply_high(a, b)");
    // A compiler cannot regroup or fuse operations across this.
    text += fmt::format("fn settled(x: f32) -> f32 {{ return as_float(as_uint(x) ^ {}); }}\n",
                        block_word(Layout::kZero));
    text += "fn is_number(x: f32) -> bool { return 0x7F800000u >= (as_uint(x) & 0x7FFFFFFFu); }\n";
    int binding = 0;
    for (int operand = 0; operand < std::ssize(layout_.operands); ++operand) {
      if (layout_.is_bound(operand)) text += declaration(operand, binding++);
    }
    text += fmt::format(
        "struct Block {{ quads: array<Quad, {}> }}\n@group(0) @binding({}) var<uniform> block: Block;\n",
        layout_.block_words() / 4, binding);
    if (layout_.probes_loops) text += jit::LoopProbe::declaration(binding + 1);
    return text + fmt::format(
                      "@compute @workgroup_size({}) fn {}(@builtin(local_invocation_index) place: u32, "
                      "@builtin(workgroup_id) group: vec3<u32>) {{\n"
                      "thread_index = place;\ngroup_index = group.x;\n{}{}}}\n",
                      layout_.group_threads, jit::kEntryPoint, body,
                      layout_.probes_loops ? jit::LoopProbe::kStatements : "");
  }

 private:
  static std::string start(int operand) { return block_word(Layout::start(operand)); }
  int64_t bits_of(int operand) const { return 8 * itemsize(layout_.operands[operand].stored.value()); }
  bool is_atomic(int operand) const {
    return operand == layout_.fault || (layout_.operands[operand].is_written && bits_of(operand) < 32);
  }

  // All are writable, since one buffer cannot be bound for reading and for writing at once.
  std::string declaration(int operand, int binding) const {
    const int64_t bits = bits_of(operand);
    const std::string_view word = bits == 64 ? "U64" : "u32";
    std::string text = fmt::format("@group(0) @binding({}) var<storage, read_write> array{}: array<{}>;\n",
                                   binding, operand, is_atomic(operand) ? "atomic_u32" : word);
    if (operand == layout_.fault) return text + fmt::format(kWgslReport, operand, start(operand));
    if (is_atomic(operand))
      text += fmt::format(kNarrowStore, operand, start(operand), 32 / bits, bits, (1 << bits) - 1);
    return text;
  }

  /// Stores the elements as one word if they turn out to fill one.
  std::string store_narrow(int operand, std::span<const std::string> offsets,
                           std::span<const std::string> words) const {
    const int64_t bits = bits_of(operand);
    const std::string place = fmt::format("({} + {})", start(operand), offsets[0]);
    std::string fills = fmt::format("({} % {}u == 0u)", place, words.size());
    std::string packed = "0u";
    std::string apart;
    for (size_t k = 0; k < words.size(); ++k) {
      fills += fmt::format(" & ({} == {} + {}u)", offsets[k], offsets[0], k);
      packed += fmt::format(" | (({} & {}u) << {}u)", words[k], (1 << bits) - 1, k * bits);
      apart += fmt::format("store{}({}, {});\n", operand, offsets[k], words[k]);
    }
    if (words.size() == 1) return apart;
    return fmt::format("if {} {{\natomicStore(&array{}[{} / {}u], {});\n}} else {{\n{}}}\n", fills, operand,
                       place, words.size(), packed, apart);
  }

  /// Compilers assume that there are no NaNs, so a comparison looks at its operands' bits too.
  std::string compared(const Instruction& instruction, const std::string& test) const {
    const auto and_number = [&](Id operand, const std::string& name) {
      const Instruction& source = code_.instructions[operand];
      const bool is_known =
          source.opcode == Opcode::constant && (source.immediate & 0x7FFFFFFF) <= 0x7F800000;
      return is_known ? "" : " & is_number(" + name + ")";
    };
    return "((" + test + ")" + and_number(instruction.a, "{0}") + and_number(instruction.b, "{1}") + ")";
  }

  std::string float_pattern(const Instruction& instruction) const {
    // They would make x - x zero and x / x one.
    const std::string b = instruction.a == instruction.b ? "settled({1})" : "{1}";
    switch (instruction.opcode) {
      case Opcode::add: return "settled({0} + {1})";
      case Opcode::subtract: return "settled({0} - " + b + ")";
      case Opcode::multiply: return "settled({0} * {1})";
      case Opcode::divide: return "settled({0} / " + b + ")";
      case Opcode::minimum: return "select({1}, {0}, ({1} > {0}) & is_number({0}))";
      case Opcode::maximum: return "select({1}, {0}, ({0} > {1}) & is_number({0}))";
      case Opcode::negate: return "as_float(as_uint({0}) ^ 0x80000000u)";
      case Opcode::absolute: return "as_float(as_uint({0}) & 0x7FFFFFFFu)";
      case Opcode::sqrt: return "sqrt({0})";
      // Software adapters round the product, and the mathematics relies on its being exact.
      case Opcode::fma: return has_wide_fma_ ? "f32(f64({0}) * f64({1}) + f64({2}))" : "fma({0}, {1}, {2})";
      case Opcode::floor: return "floor({0})";
      case Opcode::ceil: return "ceil({0})";
      case Opcode::trunc: return "trunc({0})";
      case Opcode::rint: return "round({0})";
      case Opcode::less: return compared(instruction, "{1} > {0}");
      case Opcode::less_equal: return compared(instruction, "{1} >= {0}");
      default: return compared(instruction, "{0} == {1}");
    }
  }

  const Code& code_;
  const Layout& layout_;
  bool has_wide_product_;
  bool has_wide_fma_;
};

}  // namespace

std::unique_ptr<Syntax> wgsl_syntax(const Code& code, const Layout& layout, const jit::Limits& limits,
                                    bool is_software) {
  return std::make_unique<WgslSyntax>(code, layout, limits, is_software);
}

}  // namespace isokern::detail::codegen::shader
