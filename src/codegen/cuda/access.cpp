#include "codegen/cuda/access.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace isokern::detail::codegen::ptx {
namespace {

/// Narrow elements travel in words of 32 bits, or in one of fewer.
struct Packing {
  Packing(DType stored, int64_t width)
      : element_bits(8 * itemsize(stored)),
        word_bits(std::max(element_bits, std::min<int64_t>(width * element_bits, 32))),
        per_word(word_bits / element_bits),
        words(width / per_word) {}

  std::string suffix() const {
    return words == 1 ? fmt::format("u{}", word_bits) : fmt::format("v{}.u{}", words, word_bits);
  }

  int64_t element_bits;
  int64_t word_bits;
  int64_t per_word;
  int64_t words;
};

std::string vector_of(const Regs& words) {
  return words.size() == 1 ? words[0] : fmt::format("{{{}}}", fmt::join(words, ", "));
}

}  // namespace

Reg write_quotient(Text& text, const Reg& dividend, const Reg& multiplier, const Reg& shift) {
  const Reg scaled = text.compute(DType::uint32, "mad.hi.u32", dividend, multiplier, dividend);
  return text.compute(DType::uint32, "shr.u32", scaled, shift);
}

std::vector<Regs> write_offsets(Text& text, const Code& code, bool of_inputs, const Regs& indices) {
  const ArgumentLayout layout(code);
  const size_t first = of_inputs ? 0 : code.inputs.size();
  std::vector<Regs> offsets(of_inputs ? code.inputs.size() : code.outputs.size());
  for (size_t array = 0; array < offsets.size(); ++array) {
    const Reg stride =
        text.argument(DType::uint32, layout.operand(first + array) + offsetof(Operand, stride));
    for (const Reg& index : indices)
      offsets[array].push_back(text.compute(DType::uint32, "mul.lo.u32", index, stride));
  }

  const std::string next = text.new_label();
  const std::string done = text.new_label();
  const Reg left =
      text.argument(DType::uint32, of_inputs ? offsetof(Header, input_axes) : offsetof(Header, output_axes));
  text.line("@{} bra.uni {}", text.compute(DType::boolean, "setp.eq.u32", left, 0), done);
  const Reg axis = text.compute(DType::uint64, "mov.u64", "arguments");
  text.place(next);
  text.line(".pragma \"nounroll\"");
  const auto read = [&](size_t place) {
    return text.load(DType::uint32, fmt::format("{}+{}", axis, layout.axis(0) + place), "", "param");
  };
  const Reg multiplier = read(offsetof(Divisor, multiplier));
  const Reg shift = read(offsetof(Divisor, shift));
  Regs steps;
  for (size_t array = 0; array < offsets.size(); ++array) steps.push_back(read(layout.step(first + array)));
  for (size_t element = 0; element < indices.size(); ++element) {
    const Reg quotient = write_quotient(text, indices[element], multiplier, shift);
    for (size_t array = 0; array < offsets.size(); ++array)
      text.line("mad.lo.u32 {0}, {1}, {2}, {0}", offsets[array][element], quotient, steps[array]);
  }
  text.line("add.u64 {0}, {0}, {1}", axis, layout.axis_bytes());
  text.line("sub.u32 {0}, {0}, 1", left);
  text.line("@{} bra.uni {}", text.compute(DType::boolean, "setp.ne.u32", left, 0), next);
  text.place(done);
  return offsets;
}

Reg write_address(Text& text, size_t operand, DType stored, const Reg& offset) {
  const Reg base = text.argument(DType::uint64, ArgumentLayout::operand(operand) + offsetof(Operand, base));
  return text.compute(DType::uint64, "mad.wide.s32", offset, itemsize(stored), base);
}

Regs load_vector(Text& text, DType stored, int width, const Reg& address, std::string_view guard) {
  const Packing packing(stored, width);
  Regs words(packing.words);
  for (Reg& word : words) word = text.fresh(raw_type(stored));
  text.line("{}ld.global.{} {}, [{}]", guard, packing.suffix(), vector_of(words), address);
  return words;
}

Regs unpack_vector(Text& text, DType stored, int width, const Regs& words) {
  const Packing packing(stored, width);
  if (packing.element_bits >= 32) return words;
  const DType type = raw_type(stored);
  Regs elements;
  for (int element = 0; element < width; ++element) {
    elements.push_back(text.compute(type, fmt::format("bfe.{}", arithmetic_type(type)),
                                    words[element / packing.per_word],
                                    element % packing.per_word * packing.element_bits, packing.element_bits));
  }
  return elements;
}

void store_vector(Text& text, DType stored, const Reg& address, const Regs& elements) {
  const Packing packing(stored, std::ssize(elements));
  Regs words;
  for (int64_t element = 0; element < std::ssize(elements); ++element) {
    if (const int64_t place = element % packing.per_word; place == 0) {
      words.push_back(elements[element]);
    } else {
      words.back() = text.compute(DType::uint32, "bfi.b32", elements[element], words.back(),
                                  place * packing.element_bits, packing.element_bits);
    }
  }
  text.line("st.global.{} [{}], {}", packing.suffix(), address, vector_of(words));
}

}  // namespace isokern::detail::codegen::ptx
