#pragma once

#include <string_view>
#include <vector>

#include "codegen/cuda/arguments.hpp"
#include "codegen/cuda/text.hpp"

// Addresses, loads and stores. Elements are in registers of their raw_type().
namespace isokern::detail::codegen::ptx {

Reg write_quotient(Text& text, const Reg& dividend, const Reg& multiplier, const Reg& shift);

/// The offsets of some elements in each of the inputs, or of the outputs.
std::vector<Regs> write_offsets(Text& text, const Code& code, bool of_inputs, const Regs& indices);

Reg write_address(Text& text, size_t operand, DType stored, const Reg& offset);

/// Reads the words that hold `width` elements, if the guard holds. unpack_vector() gives the elements.
Regs load_vector(Text& text, DType stored, int width, const Reg& address, std::string_view guard);
Regs unpack_vector(Text& text, DType stored, int width, const Regs& words);

void store_vector(Text& text, DType stored, const Reg& address, const Regs& elements);

}  // namespace isokern::detail::codegen::ptx
