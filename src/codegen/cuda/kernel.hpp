#pragma once

#include <string>

#include "codegen/cuda/tiling.hpp"

namespace isokern::detail::codegen::ptx {

/// The PTX of a kernel that takes Arguments, for any GPU from Turing on.
std::string write_kernel(const Code& code, const Tiling& tiling);

}  // namespace isokern::detail::codegen::ptx
