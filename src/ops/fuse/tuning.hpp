#pragma once

#include <cstddef>
#include <cstdint>

// Nothing in this file changes a result: its numbers only decide the speed and memory of fused functions.
namespace isokern::detail::tuning::fuse {

// --- Estimates for `auto` ---

// Guesses, in nanoseconds an element on one core with AVX-512, and of a loop's turns.
inline constexpr double kOperatorNs = 0.02;
inline constexpr double kFunctionNs = 0.4;
inline constexpr double kTurnsOfLoop = 32;

// --- Compiled kernels ---

// The shared cache is emptied when it is full. Functions that are still alive keep their own.
inline constexpr size_t kMostSharedExecutables = 512;

// --- Transpositions ---

// A transposition goes in patches, so that both sides move whole sectors of memory.
inline constexpr int64_t kPatchRows = 32;
inline constexpr int64_t kPatchColumns = 8;
// A smaller one stays in the cache, and on a GPU would not repay the launches for its edges.
inline constexpr int64_t kLeastPatchedCpuElements = 1 << 17;
inline constexpr int64_t kLeastPatchedGpuElements = 1 << 20;
// Fewer rows than a patch has are worth a GPU's longer arithmetic of indices if they have this many bytes.
inline constexpr int64_t kLeastRowsBytes = 16;

// --- Reductions ---

// In elements: a part of a core's second cache, and of a large GPU's.
inline constexpr int64_t kCorePieceElements = 1 << 15;
inline constexpr int64_t kDevicePieceElements = 1 << 22;
// With fewer pieces a thread, a costly kernel is better shared out by itself.
inline constexpr int64_t kLeastPiecesPerThread = 4;
// Columns are cut into blocks of this many rows, so that their totals take little memory.
inline constexpr int64_t kLeastBlockRows = 128;
// A warp folds a stretch of one line, and shorter ones would leave most of it idle.
inline constexpr int64_t kShortestFoldedElements = 64;

// --- Functions that go row by row ---

// One kernel computes the whole graph, with a copy of its code for each of a thread's elements.
inline constexpr size_t kMostRowNodes = 160;
inline constexpr int kMostRowInputs = 8;
// With a stored value and the results, such a part of the terms fills most of a core's second cache.
inline constexpr int64_t kCachedPartBytes = 256 << 10;
// Longer rows are better shared out among the threads.
inline constexpr int64_t kLongestCachedRowBytes = 4 * kCachedPartBytes;
// No block of a GPU holds more.
inline constexpr int64_t kLongestOnChipElements = 1 << 14;

}  // namespace isokern::detail::tuning::fuse
