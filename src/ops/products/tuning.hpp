#pragma once

#include <cstdint>

// Nothing in this file changes a result: its numbers only decide the speed and memory of products.
namespace isokern::detail::tuning::products {

// --- All devices ---

// For `auto`: nanoseconds on one core for each byte of a term, and to read or write a byte.
inline constexpr double kTermNs = 0.005;
inline constexpr double kByteNs = 0.12;
// With fewer columns than this and more rows, the lanes of a vector or a warp are better used on rows.
inline constexpr int64_t kFewColumns = 32;
// What goes to a GPU at once.
inline constexpr int64_t kMostUploadedBytes = 1 << 30;

// --- CPU: the plan ---

// The multiplications that are worth a thread, and what it costs in those to read an element.
inline constexpr int64_t kGrainMultiplications = 1 << 20;
inline constexpr int64_t kMultiplicationsPerRead = 16;
// Pieces of terms are halved until each thread has so many, so that the threads end together.
inline constexpr int64_t kPiecesPerThread = 4;
// A chain's worth of such rows of `b` takes half of a second cache of 1 MiB.
inline constexpr int64_t kBlockRowBytes = 2048;
inline constexpr int64_t kBlockRows = 768;
// The sums that stay in the first cache while `b` is read in place.
inline constexpr int64_t kThinBlockBytes = 16384;
// So few outputs, or multiplications in all, would not fill a tile, and go one by one.
inline constexpr int64_t kCpuFewOutputs = 4;
inline constexpr int64_t kCpuFewMultiplications = 256;
// The rows of `a` that are packed at once.
inline constexpr int64_t kStripRows = 24;

// --- CPU: blocks ---

// The rows of `b` that are read side by side along their columns.
inline constexpr int64_t kStreamedRows = 8;
// How far prefetches lead, in packed rows and along a stream.
inline constexpr int64_t kTermsAhead = 8;
inline constexpr int64_t kBytesAhead = 512;
// A plane of contiguous runs that is no larger is copied as it is, without arranging its axes.
inline constexpr int64_t kSmallPlaneElements = 1024;

// --- GPUs: the plan ---

// The shapes and times of CUDA's tiles are a table of types, in engine/cuda.cu.

// On an H200: a tile's start and end, as so many terms; the launch that adds the pieces; and each byte of
// their totals.
inline constexpr double kTileTerms = 24;
inline constexpr double kTotalsNs = 4000;
inline constexpr double kTotalsByteNs = 0.0004;
// Tiles would be almost empty with so few outputs; or with so few terms, if there are few rows or less than
// so many outputs too.
inline constexpr int64_t kGpuFewOutputs = 32;
inline constexpr int64_t kGpuFewTerms = 32;
inline constexpr int64_t kGpuFewRows = 2;
inline constexpr int64_t kGpuOutputsForFewTerms = 256;
// So many threads hide the waits of their short loads.
inline constexpr int64_t kBusyThreadsPerSm = 512;
// In choosing the axis along which an operand is loaded, a longer run counts as no better.
inline constexpr int64_t kLoadedRunElements = 8;

// --- OpenCL and WebGPU ---

// An H200's times for a term of a tile: for each output, for each row and column, and more if its group runs
// alone.
inline constexpr double kJitOutputNs = 0.005;
inline constexpr double kJitLineNs = 0.13;
inline constexpr double kJitAloneNs = 70;
// Guesses of the compute units, which WebGPU does not tell: of an integrated or software device, and of a
// card.
inline constexpr int kGuessedSmallUnits = 8;
inline constexpr int kGuessedCardUnits = 128;
// Of a group whose threads each take one chain.
inline constexpr int64_t kJitChainThreads = 128;

}  // namespace isokern::detail::tuning::products
