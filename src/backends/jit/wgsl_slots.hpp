#pragma once

#include <string_view>
#include <vector>

#include "backends/jit/runtime.hpp"

namespace isokern::detail::jit {

/// What a WGSL module declares at bindings 0, 1, 2... of group 0, which the C interface does not tell.
/// Throws InvalidArgument for any other binding.
std::vector<Slot> wgsl_slots(std::string_view source);

}  // namespace isokern::detail::jit
