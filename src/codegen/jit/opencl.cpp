#include <fmt/format.h>

#include "backends/jit/dialect.hpp"
#include "codegen/jit/syntax.hpp"
#include "core/dtypes.hpp"

namespace isokern::detail::codegen::shader {
namespace {

constexpr std::string_view kOpenclReport = R"(
void report_to(global uint* fault, uint code, ulong value) {
  if (atomic_xchg(fault, 1u) != 0u) return;
  fault[1] = code;
  fault[2] = (uint)value;
  fault[3] = (uint)(value >> 32);
}
)";

std::string_view opencl_storage(DType stored) {
  const int64_t bytes = itemsize(stored);
  if (bytes < 4) return bytes == 1 ? "uchar" : "ushort";
  return bytes == 4 ? "uint" : "ulong";
}

class OpenclSyntax final : public Syntax {
 public:
  OpenclSyntax(const Layout& layout, bool has_doubles) : layout_(layout), has_doubles_(has_doubles) {}

  std::string constant(DType type, std::string_view name, std::string_view value) const override {
    return "const " + variable(type, name, value);
  }

  std::string variable(DType type, std::string_view name, std::string_view value) const override {
    return fmt::format("{} {} = {};\n", held_as(type), name, value);
  }

  std::string pattern(const Instruction& instruction, DType from) const override {
    const DType type = instruction.type;
    const std::string a = as_number(from, "{0}");
    const std::string b = as_number(from, "{1}");
    switch (instruction.opcode) {
      case Opcode::add: return "({0} + {1})";
      case Opcode::subtract: return "({0} - {1})";
      case Opcode::multiply: return "({0} * {1})";
      case Opcode::multiply_high: return "mul_hi({0}, {1})";
      case Opcode::divide: return as_held(type, a + " / " + b);
      case Opcode::minimum: return "(" + a + " < " + b + " ? {0} : {1})";
      case Opcode::maximum: return "(" + a + " > " + b + " ? {0} : {1})";
      case Opcode::negate: return "(-{0})";
      case Opcode::absolute:
        // NVIDIA's compiler takes `fabs(x) > -1` to hold for a float32 NaN too.
        return type == DType::float32 ? "as_float(as_uint({0}) & 0x7FFFFFFFu)" : "fabs({0})";
      case Opcode::sqrt: return "sqrt({0})";
      case Opcode::fma: return "fma({0}, {1}, {2})";
      case Opcode::floor: return "floor({0})";
      case Opcode::ceil: return "ceil({0})";
      case Opcode::trunc: return "trunc({0})";
      case Opcode::rint: return "rint({0})";
      case Opcode::bit_and: return "({0} & {1})";
      case Opcode::bit_or: return "({0} | {1})";
      case Opcode::bit_xor: return "({0} ^ {1})";
      case Opcode::bit_not: return type == DType::boolean ? "(!{0})" : "(~{0})";
      case Opcode::shift_left: return "({0} << {1})";
      case Opcode::shift_right: return as_held(type, a + " >> {1}");
      case Opcode::less: return "(" + a + " < " + b + ")";
      case Opcode::less_equal: return "(" + a + " <= " + b + ")";
      case Opcode::equal: return "({0} == {1})";
      case Opcode::select: return "({0} ? {1} : {2})";
      case Opcode::convert: return as_held(type, is_float(type) ? a : as_number(type, a));
      default: return fmt::format("as_{}({{0}})", held_as(type));
    }
  }

  std::string pair(std::string_view low, std::string_view high) const override {
    return fmt::format("upsample({}, {})", high, low);
  }

  std::string load(int operand, std::string_view offset, bool is_wide) const override {
    const bool is_narrow = itemsize(layout_.operands[operand].stored.value()) < 4;
    return fmt::format("{}array{}[({}){}]", is_narrow ? "(uint)" : "", operand, is_wide ? "long" : "int",
                       offset);
  }

  std::string store(int operand, std::span<const std::string> offsets,
                    std::span<const std::string> words) const override {
    std::string text;
    for (size_t k = 0; k < words.size(); ++k)
      text += fmt::format("array{}[(int){}] = {};\n", operand, offsets[k], words[k]);
    return text;
  }

  std::string program(std::string_view body) const override {
    std::string head = "#pragma OPENCL FP_CONTRACT OFF\n";
    if (has_doubles_) head += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
    head += fmt::format("typedef struct {{ uint4 quads[{}]; }} Block;\n", layout_.block_words() / 4);
    if (layout_.is_block_stored) head += "#define block (*stored_block)\n";
    if (layout_.fault >= 0) {
      head += fmt::format("{}#define report(code, value) report_to(array{}, code, value)\n", kOpenclReport,
                          layout_.fault);
    }
    std::string arguments;
    std::string setup;
    for (int operand = 0; operand < std::ssize(layout_.operands); ++operand) {
      if (!layout_.is_bound(operand)) continue;
      const Operand& array = layout_.operands[operand];
      const int start = Layout::start(operand);
      arguments += fmt::format("global {}{}* array{}, ", array.is_written ? "" : "const ",
                               opencl_storage(array.stored.value()), operand);
      setup += fmt::format("array{} += {};\n", operand, pair(block_word(start), block_word(start + 1)));
    }
    return fmt::format(
        "{}kernel __attribute__((reqd_work_group_size({}, 1, 1))) void {}({}{}) {{\n"
        "const uint thread_index = get_local_id(0);\nconst uint group_index = get_group_id(0);\n{}{}}}\n",
        head, layout_.group_threads, jit::kEntryPoint, arguments,
        layout_.is_block_stored ? "constant Block* stored_block" : "const Block block", setup, body);
  }

 private:
  std::string_view held_as(DType type) const {
    if (type == DType::boolean) return "bool";
    if (type == DType::float32) return "float";
    return type == DType::float64 && has_doubles_ ? "double" : opencl_storage(type);
  }

  std::string as_held(DType type, const std::string& value) const {
    return fmt::format("({})({})", held_as(type), value);
  }

  /// With its sign, if the type has one.
  static std::string as_number(DType type, const std::string& value) {
    if (type != DType::int32 && type != DType::int64) return value;
    return (type == DType::int32 ? "(int)" : "(long)") + value;
  }

  const Layout& layout_;
  bool has_doubles_;
};

}  // namespace

std::unique_ptr<Syntax> opencl_syntax(const Layout& layout, bool has_doubles) {
  return std::make_unique<OpenclSyntax>(layout, has_doubles);
}

}  // namespace isokern::detail::codegen::shader
