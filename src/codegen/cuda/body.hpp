#pragma once

#include <functional>
#include <vector>

#include "codegen/code.hpp"
#include "codegen/cuda/text.hpp"

namespace isokern::detail::codegen::ptx {

/// Writes an Opcode::fold_row of a thread's terms, and returns the total.
using RowFold = std::function<Reg(const Instruction&, const Regs& terms)>;

/// Writes the instructions for each of a thread's elements, given the inputs' values. Returns the outputs'.
std::vector<Regs> write_body(Text& text, const Code& code, int elements, const std::vector<Regs>& inputs,
                             const RowFold& fold = {});

}  // namespace isokern::detail::codegen::ptx
