#pragma once

#include "codegen/code.hpp"

namespace isokern::detail::codegen {

/// Unrolls the counted loops in which consecutive turns repeat much work, and does that work once. That is so
/// where a turn draws random number `first + turn`, since four come from one block. No result changes.
Code share_between_turns(Code code);

}  // namespace isokern::detail::codegen
