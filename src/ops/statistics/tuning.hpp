#pragma once

#include <cstdint>

// Nothing in this file changes a result: its numbers only decide the speed and memory of statistics.
namespace isokern::detail::tuning::statistics {

// --- Partial moments ---

// The elements whose squares are in memory at once.
inline constexpr int64_t kElementsSquaredAtOnce = 1 << 20;

}  // namespace isokern::detail::tuning::statistics
