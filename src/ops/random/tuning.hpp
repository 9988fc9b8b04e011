#pragma once

#include <cstdint>

// Nothing in this file changes a result: its numbers only decide the speed and memory of random numbers.
namespace isokern::detail::tuning::random {

// --- All devices ---

// Below these sizes, sharing the calls of Philox saves less than two more kernels for the ends may cost.
inline constexpr int64_t kLeastSharedCpuElements = 1 << 12;
inline constexpr int64_t kLeastSharedGpuElements = 1 << 21;
// For `auto`, on one core.
inline constexpr double kDrawNsPerByte = 0.25;
// A Sobol point joins an entry of a table for so many low bits of its index and one of a table for the rest.
// More bits make the first table longer and the second shorter.
inline constexpr int kSobolLowBits = 7;

}  // namespace isokern::detail::tuning::random
