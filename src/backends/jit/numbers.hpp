#pragma once

#include <cstdint>
#include <optional>

#include "backends/jit/source.hpp"

namespace isokern::detail::jit {

/// The value that C gives an expression, if it is made of integer literals. In code an integer has 32
/// bits, and in a directive 64.
std::optional<int64_t> constant_value(const Source& expression, int bits = 32);

/// With each literal spelt as both OpenCL C and WGSL take it, which makes integers unsigned. Refuses those
/// whose type in C++ would give another result.
Tokens with_portable_literals(const Source& code);

}  // namespace isokern::detail::jit
