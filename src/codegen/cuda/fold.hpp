#pragma once

#include "codegen/cuda/text.hpp"
#include "codegen/cuda/tiling.hpp"

namespace isokern::detail::codegen::ptx {

/// Combines a warp's stretch of an output, and returns the register in which its first lane has the total.
/// The lanes have the vectors in turn. Only the elements that are `present` count.
Reg write_fold(Text& text, const Code::Output& output, const Tiling& tiling, const Regs& values,
               const Regs& present);

}  // namespace isokern::detail::codegen::ptx
