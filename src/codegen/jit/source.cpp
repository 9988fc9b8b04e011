#include <fmt/format.h>

#include <iterator>
#include <utility>
#include <vector>

#include "codegen/jit/syntax.hpp"
#include "core/dtypes.hpp"

namespace isokern::detail::codegen::shader {
namespace {

DType word_type(DType dtype) { return itemsize(dtype) == 8 ? DType::uint64 : DType::uint32; }

std::string literal(uint64_t bits) { return fmt::format("{:#x}u", static_cast<uint32_t>(bits)); }

/// Writes what a thread does: it finds its elements, loads them all, computes each, and stores them all.
class Writer {
 public:
  Writer(const Code& code, const Layout& layout, const Syntax& syntax)
      : code_(code), layout_(layout), syntax_(syntax) {}

  std::string body() && {
    find_elements();
    find_offsets();
    for (const bool loads : {true, false}) {
      for (element_ = 0; element_ < layout_.thread_elements; ++element_) {
        for (Id id = 0; id < std::ssize(code_.instructions); ++id) {
          if ((code_.instructions[id].opcode == Opcode::input) == loads) write(id);
        }
      }
    }
    for (size_t output = 0; output < code_.outputs.size(); ++output) store(static_cast<int>(output));
    return std::move(text_);
  }

 private:
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Arguments>(arguments)...);
    text_ += '\n';
  }

  std::string name(Id id) const { return fmt::format("v{}_{}", id, element_); }
  std::string offset(int operand) const { return fmt::format("offset{}_{}", operand, element_); }
  std::string rest() const { return fmt::format("rest{}", element_); }

  std::string apply(Opcode opcode, DType type, DType from, std::string_view a, std::string_view b = "",
                    std::string_view c = "") const {
    return fmt::format(fmt::runtime(syntax_.pattern({.opcode = opcode, .type = type}, from)), a, b, c);
  }

  /// A thread takes its first element again in place of those past the end, so nothing later needs a test.
  void find_elements() {
    const int64_t threads = layout_.group_threads;
    const int elements = layout_.thread_elements;
    const std::string count = block_word(Layout::kCount);
    text_ += syntax_.constant(
        DType::uint32, "index",
        fmt::format("{} + group_index * {}u + thread_index * {}u", block_word(Layout::kFirstElement),
                    threads * elements, layout_.packs_words ? elements : 1));
    line("if (index >= {}) {{ return; }}", count);
    for (element_ = 0; element_ < elements; ++element_) {
      const std::string own = fmt::format("(index + {}u)", element_ * (layout_.packs_words ? 1 : threads));
      text_ += syntax_.variable(DType::uint32, rest(),
                                apply(Opcode::select, DType::uint32, DType::boolean,
                                      fmt::format("({} > {})", count, own), own, "index"));
      for (int operand = 0; operand < layout_.first_table; ++operand)
        text_ += syntax_.variable(DType::uint32, offset(operand), "0u");
    }
  }

  void step(std::string_view position, std::string_view moved) {
    for (int operand = 0; operand < layout_.first_table; ++operand)
      line("{} += {} * {};", offset(operand), position, block_word(layout_.axis(0) + 1 + operand, moved));
  }

  void find_offsets() {
    const int quads = (layout_.axis(1) - layout_.axis(0)) / 4;
    text_ += syntax_.variable(DType::uint32, "axis", literal(quads));
    line("for (; axis < {}; axis += {}u) {{", block_word(Layout::kEndOfAxes), quads);
    text_ += syntax_.constant(DType::uint32, "extent", block_word(layout_.axis(0), "axis + "));
    for (element_ = 0; element_ < layout_.thread_elements; ++element_) {
      line("{{");
      text_ += syntax_.constant(DType::uint32, "outer", rest() + " / extent");
      text_ += syntax_.constant(DType::uint32, "position", rest() + " - outer * extent");
      step("position", "axis + ");
      line("{} = outer;\n}}", rest());
    }
    line("}}");
    for (element_ = 0; element_ < layout_.thread_elements; ++element_) step(rest(), "");
  }

  std::string from_word(DType stored, const std::string& word) const {
    if (stored == DType::boolean) return fmt::format("({} != 0u)", word);
    if (is_half(stored)) return word;
    if (is_float(stored)) return apply(Opcode::bit_cast, stored, word_type(stored), word);
    if (!is_signed(stored) || itemsize(stored) >= 4) return word;
    return fmt::format("(({0} ^ {1}u) - {1}u)", word, 1 << (8 * itemsize(stored) - 1));
  }

  std::string to_word(DType type, const std::string& value) const {
    if (type == DType::boolean) return apply(Opcode::select, DType::uint32, type, value, "1u", "0u");
    return is_float(type) ? apply(Opcode::bit_cast, word_type(type), type, value) : value;
  }

  std::string from_words(DType type, const std::string& low, const std::string& high) const {
    return from_word(type, itemsize(type) == 8 ? syntax_.pair(low, high) : low);
  }

  std::string from_block(DType type, int place) const {
    return from_words(type, block_word(place), block_word(place + 1));
  }

  std::string constant(DType type, uint64_t bits) const {
    // WebGPU's compilers take it that no float is infinite or a NaN, and that zeros have no sign.
    const uint64_t exponent = bits >> 23 & 0xFF;
    const bool is_special = type == DType::float32 && (exponent == 0 || exponent == 0xFF);
    const std::string low =
        is_special ? fmt::format("({} ^ {})", literal(bits), block_word(Layout::kZero)) : literal(bits);
    return from_words(type, low, literal(bits >> 32));
  }

  std::string input(int operand) const {
    if (const auto& stored = layout_.operands[operand].stored)
      return from_word(*stored, syntax_.load(operand, offset(operand), false));
    return apply(Opcode::add, DType::int64, DType::int64, from_block(DType::int64, Layout::start(operand)),
                 apply(Opcode::convert, DType::int64, DType::int32, offset(operand)));
  }

  std::string lookup(const Instruction& instruction) const {
    size_t first = 0;
    for (size_t table = 0; table < instruction.immediate; ++table) first += code_.lookups[table].size();
    const std::string entry =
        syntax_.load(layout_.lookups, fmt::format("({} + {}u)", name(instruction.a), first), false);
    const bool is_wide = itemsize(instruction.type) == 8;
    return from_word(instruction.type,
                     is_wide ? entry : apply(Opcode::convert, DType::uint32, DType::uint64, entry));
  }

  std::string value(const Instruction& instruction) const {
    const auto& [opcode, type, a, b, c, immediate] = instruction;
    const auto number = static_cast<int>(immediate);
    switch (opcode) {
      case Opcode::constant: return constant(type, immediate);
      case Opcode::parameter: return from_block(type, layout_.parameter(number));
      case Opcode::input: return input(number);
      case Opcode::gather:
        return from_word(code_.tables[number], syntax_.load(layout_.first_table + number, name(a), true));
      case Opcode::lookup: return lookup(instruction);
      case Opcode::read: return name(a);
      default:
        return fmt::format(fmt::runtime(syntax_.pattern(instruction, code_.instructions[a].type)), name(a),
                           name(b), name(c));
    }
  }

  void write(Id id) {
    const Instruction& instruction = code_.instructions[id];
    const std::string a = name(instruction.a);
    switch (instruction.opcode) {
      case Opcode::variable: text_ += syntax_.variable(instruction.type, name(id), a); break;
      case Opcode::assign: line("{} = {};", a, name(instruction.b)); break;
      case Opcode::when: line("if ({}) {{", a); break;
      case Opcode::loop: line("for (;;) {{"); break;
      case Opcode::break_unless: line("if (!{}) {{ break; }}", a); break;
      case Opcode::end_when:
      case Opcode::end_loop: line("}}"); break;
      case Opcode::fault:
        line("if ({}) {{ report({}, {}); }}", a, literal(instruction.immediate), name(instruction.b));
        break;
      default: text_ += syntax_.constant(instruction.type, name(id), value(instruction));
    }
  }

  void store(int output) {
    const Id result = code_.outputs[output].value;
    const int operand = layout_.first_output + output;
    std::vector<std::string> offsets;
    std::vector<std::string> words;
    for (element_ = 0; element_ < layout_.thread_elements; ++element_) {
      offsets.push_back(offset(operand));
      words.push_back(to_word(code_.instructions[result].type, name(result)));
    }
    text_ += syntax_.store(operand, offsets, words);
  }

  const Code& code_;
  const Layout& layout_;
  const Syntax& syntax_;
  std::string text_;
  int element_ = 0;  // The one of a thread's that names refer to.
};

}  // namespace

std::string block_word(int place, std::string_view moved) {
  return fmt::format("block.quads[{}{}u].{}", moved, place / 4, "xyzw"[place % 4]);
}

std::string write_source(const Code& code, const Layout& layout, const Syntax& syntax) {
  return syntax.program(Writer(code, layout, syntax).body());
}

}  // namespace isokern::detail::codegen::shader
