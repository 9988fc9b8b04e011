#pragma once

#include <cstdint>

// Nothing in this file changes a result: its numbers only decide the speed and memory of scatters and
// segments' sums.
namespace isokern::detail::tuning::scatter {

// --- Planes of digits ---

// The planes may take as much memory as the operands, and this much in any case. With less, the values are
// read in more passes.
inline constexpr int64_t kLeastPlanesBytes = 16 << 20;
// More planes are rounded by several kernels, which store values of their own, so they get less room.
inline constexpr int kMostPlanesOfKernel = 24;
// A part costs a pass over the indices, which is little beside so many columns. On the CPU it takes no more,
// and so stays in the cache.
inline constexpr int64_t kColumnsOfPass = 4;

// --- GPUs: sorting wide rows by cell ---

// Narrower rows would use a part of what they fetch, and the sort would take longer than the sums.
inline constexpr int64_t kLeastSortedWidth = 16;
inline constexpr int64_t kLeastSortedValues = 1 << 22;
// One thread walks a cell's rows, so the fullest must hold a small share of all.
inline constexpr int64_t kMostRowsInBucket = 1024;

// --- Segments ---

// A few long segments are summed faster by the engine, one after the other.
inline constexpr int64_t kLoneSegmentCpuValues = 1 << 16;
inline constexpr int64_t kLoneSegmentGpuValues = 1 << 21;

// --- CPU ---

// Some tens of microseconds, which pay for a thread.
inline constexpr int64_t kGrainValues = 1 << 14;
// How far prefetches lead, so that a cell has left memory by the time that it is needed, and how much of a
// row they cover.
inline constexpr int64_t kRowsAhead = 32;
inline constexpr int64_t kMostPrefetchedColumns = 64;
// Planes that are no larger stay in the cache, and are not prefetched.
inline constexpr uint64_t kCachedWords = 1 << 15;

// Cells differ in their work, so each thread gets several tasks.
inline constexpr int64_t kTasksPerThread = 4;

// --- CPU: dealing rows into buckets ---

// A chunk's indices and slots stay in the second cache between its two passes.
inline constexpr int64_t kChunkRows = 1 << 14;
// With more, a chunk's runs would be shorter than a few cache lines.
inline constexpr int64_t kMostBuckets = 256;
// Bounds the scratch memory for narrow rows, which are dealt with their values.
inline constexpr int64_t kMostDealtValues = 1 << 23;
// Beside wider rows it costs less that each thread reads all indices, than that the values are copied.
inline constexpr int64_t kMostDealtWidth = 16;

// --- CPU: wide rows of floats ---

// The values and sums that are worth a thread, which takes them in vectors.
inline constexpr int64_t kGrainRowValues = 1 << 15;
// A task takes under a millisecond, but has enough rows that the pieces of hot cells are smaller than those.
inline constexpr int64_t kMostTaskValues = 1 << 18;
inline constexpr int64_t kLeastTaskRows = 64;
// A batch of a cell's rows is added in registers. With a block's totals it stays in the first cache.
inline constexpr int64_t kBatchRows = 8;
inline constexpr int64_t kBlockColumns = 512;
// How far prefetches lead, and what they cover of a row. The processor fetches the rest by itself.
inline constexpr int64_t kSortedRowsAhead = 16;
inline constexpr int64_t kPrefetchedRowBytes = 1024;

// --- CUDA ---

// Each block sums in a table of its own and adds that to the planes at its end, so just enough are launched
// to fill the GPU.
inline constexpr int kCudaThreads = 512;
inline constexpr int kBlocksPerSm = 4;
// A thread's loads that are under way together.
inline constexpr int kLoadsInFlight = 4;

// --- OpenCL and WebGPU ---

// Bounds the scratch memory of the digits and their places.
inline constexpr int64_t kDigitsAtOnce = 1 << 22;
// More for each thread leave fewer groups.
inline constexpr int64_t kDigitsPerThread = 16;

}  // namespace isokern::detail::tuning::scatter
