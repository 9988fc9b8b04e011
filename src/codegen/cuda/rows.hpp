#pragma once

#include <string>

#include "codegen/cuda/tiling.hpp"

namespace isokern::detail::codegen::ptx {

/// For code with Opcode::fold_row. A row stays in the registers of one block, or of some lanes of a warp.
std::string write_row_kernel(const Code& code, const Tiling& tiling);

}  // namespace isokern::detail::codegen::ptx
