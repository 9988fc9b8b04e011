#pragma once

#include <cstdint>

// Nothing in this file changes a result: its numbers only decide the speed and memory of sorts and
// selections.
namespace isokern::detail::tuning::order {

// --- Estimates for `auto` ---

// Of a sort on one core, for each element and each halving of its line.
inline constexpr double kHalvingNs = 0.25;
// Of a search on one core, for each value and each halving.
inline constexpr double kProbeNs = 1.5;

// --- Staging ---

// Of the lines that are copied at once.
inline constexpr int64_t kLeastGroupBytes = 1 << 20;
inline constexpr int64_t kMostGroupBytes = 256 << 20;

// --- Pruning before a top-k ---

// Smaller blocks, shorter lines or fewer elements do not repay the further steps.
inline constexpr int kLeastPrunedBlockBits = 3;
inline constexpr int64_t kShortestPrunedElements = 256;
inline constexpr int64_t kFewestPrunedElements = 1 << 14;

}  // namespace isokern::detail::tuning::order

namespace isokern::detail::tuning::sort {

// --- CPU ---

// A thread's least work, the short lines that are packed at once, the shortest line that threads share, and
// the longest that one thread sorts without buckets.
inline constexpr int64_t kGrainElements = 1 << 13;
inline constexpr int64_t kPackedElements = 1 << 11;
inline constexpr int64_t kSharedLineElements = 1 << 16;
inline constexpr int64_t kCachedLineElements = 1 << 22;
// The sample that places the buckets is read in runs of neighbours. A larger one evens the buckets out, and
// takes longer.
inline constexpr int64_t kSampleRunItems = 8;
inline constexpr int64_t kMostSamples = 8000;
// The items that are made at a time, on the stack, while they are dealt into buckets.
inline constexpr int64_t kDealtItems = 1024;

// --- CUDA ---

// In lines of up to so many elements, each element counts those that come before it. Tuned on an H200.
inline constexpr int64_t kLongestCountedLine = 24;
// Of a block that sorts so. It holds several whole lines.
inline constexpr int kCountingThreads = 256;
// The tiles of the radix sorts, tuned on an H200: for lines that fit one, and for Onesweep without and with
// indices. Every tile fits the 64 KiB of shared memory that older GPUs have.
inline constexpr int kTileThreads = 256;
inline constexpr int kShortKeysPerThread = 16;
template <class Key>
inline constexpr int kShortBlocksPerSm = sizeof(Key) == 4 ? 4 : 3;
template <class Key>
inline constexpr int kKeysPerThread = sizeof(Key) == 4 ? 32 : 20;
template <class Key>
inline constexpr int kIndexedKeysPerThread = sizeof(Key) == 4 ? 24 : 16;
inline constexpr int kOnesweepBlocksPerSm = 3;
// Onesweep's histogram. Blocks should fill the GPU, but each adds all its counts to global memory, so it
// takes a stretch within these bounds.
inline constexpr int kHistogramBlocksPerSm = 4;
inline constexpr int64_t kLeastHistogramElements = 4096;
inline constexpr int64_t kMostHistogramElements = 32768;
inline constexpr int kHistogramThreads = 512;
// A thread's loads that are under way together: of keys for the histogram, and of earlier tiles' reports.
inline constexpr int kHistogramLoadsInFlight = 8;
inline constexpr int kLookBackTiles = 4;

// --- OpenCL and WebGPU ---

// A tile is so many items for each of so many threads, if shared memory allows. Larger ones leave fewer
// merges.
inline constexpr int64_t kMergedItemsPerThread = 4;
inline constexpr int64_t kMergeThreads = 256;

}  // namespace isokern::detail::tuning::sort

namespace isokern::detail::tuning::select {

// --- CPU ---

// The fewest for which another thread pays, and those of a task, which has one count.
inline constexpr int64_t kGrainElements = 1 << 16;
inline constexpr int64_t kTileElements = 1 << 14;
// Gathering longer items word by word takes four times as long as copying them.
inline constexpr int64_t kLeastCopiedBytes = 32;
// The fewest copied bytes for which another thread pays.
inline constexpr int64_t kCopyGrainBytes = 1 << 18;

// --- CUDA ---

// A block's threads, and the loads of each that are under way together. Those divide a warp's 32 rounds.
inline constexpr int kCudaThreads = 256;
inline constexpr int kLoadsInFlight = 8;

}  // namespace isokern::detail::tuning::select
