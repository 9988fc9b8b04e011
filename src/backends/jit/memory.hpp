#pragma once

#include <cstdint>

#include "backends/jit/context.hpp"

// Copies of any size and alignment, in the order of the device's queue.
namespace isokern::detail::jit {

/// Either side may be host memory.
void copy_bytes(Context& context, void* destination, const void* source, int64_t bytes);

void clear_bytes(Context& context, void* destination, int64_t bytes);

}  // namespace isokern::detail::jit
