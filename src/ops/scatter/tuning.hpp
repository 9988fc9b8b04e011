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

// --- Sorting wide rows by cell ---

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
