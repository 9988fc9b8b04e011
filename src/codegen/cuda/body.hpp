#pragma once

#include <vector>

#include "codegen/code.hpp"
#include "codegen/cuda/text.hpp"

namespace isokern::detail::codegen::ptx {

/// Writes the instructions for each of a thread's elements, given the inputs' values. Returns the outputs'.
std::vector<Regs> write_body(Text& text, const Code& code, int elements, const std::vector<Regs>& inputs);

}  // namespace isokern::detail::codegen::ptx
