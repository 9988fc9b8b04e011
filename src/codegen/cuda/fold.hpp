#pragma once

#include "codegen/cuda/text.hpp"
#include "codegen/cuda/tiling.hpp"

namespace isokern::detail::codegen::ptx {

/// As a literal.
std::string identity_of(const Code::Output& output);
Reg combine(Text& text, const Code::Output& output, const Reg& earlier, const Reg& later);
/// The total of a block, whose size is a power of two.
Reg combine_all(Text& text, const Code::Output& output, Regs nodes);
/// Another lane's value. The mode is that of `shfl`.
Reg shuffled(Text& text, DType type, const Reg& value, std::string_view mode, const Reg& lane);

/// Combines a warp's stretch of an output, and returns the register in which its first lane has the total.
/// The lanes have the vectors in turn. Only the elements that are `present` count.
Reg write_fold(Text& text, const Code::Output& output, const Tiling& tiling, const Regs& values,
               const Regs& present);

}  // namespace isokern::detail::codegen::ptx
