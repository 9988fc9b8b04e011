#pragma once

#include <cstdint>

// Nothing in this file changes a result: its numbers only decide the speed and memory of the operations on
// events.
namespace isokern::detail::tuning::events {

// --- Estimates for `auto` ---

// On one core: for each event, and for each byte of the output.
inline constexpr double kEventNs = 7;
inline constexpr double kOutputByteNs = 0.05;

// --- Representations ---

// Fewer events are uploaded in one piece anyway.
inline constexpr int64_t kFewestStreamedEvents = 1 << 17;
// A shared cache holds the grid of one window of an HD sensor.
inline constexpr int64_t kCachedGridBytes = 32 << 20;
// The cells that are worth a thread, where an event counts as so many.
inline constexpr int64_t kGrainCells = 1 << 18;
inline constexpr int64_t kCellsPerEvent = 8;
// So many times are sampled to guess whether a stream is sorted, which spares a pass over all of them.
inline constexpr int64_t kRangeSamples = 128;
// The cells of a partial grid that are worth a thread.
inline constexpr int64_t kPartialGrainCells = 1 << 16;

// --- Windows ---

// The number of windows follows from the first and the last time, and a GPU would be waited for to learn
// each. So it tells them along with the rows of this many windows, which are most often enough.
inline constexpr int64_t kGuessedWindows = 512;

// --- Filters ---

// The items whose counts are held at a time have so many pixels together.
inline constexpr int64_t kCountedPixels = 1 << 24;
// How far prefetches of the pixels' last times lead. An HD sensor's table is larger than a core's own caches.
inline constexpr int64_t kRecencyEventsAhead = 16;
// Each thread has a table of its own to fill, so it needs so many events, and one more for so many entries.
inline constexpr int64_t kRecencyGrainEvents = 4096;
inline constexpr int64_t kRecencyEntriesPerEvent = 8;

}  // namespace isokern::detail::tuning::events

namespace isokern::detail::tuning::grid {

// --- CPU: runs ---

// Events are summarised and placed in runs that stay in the L1 cache. It is a power of two.
inline constexpr int64_t kRunEvents = 512;
// Cells are finished in pieces.
inline constexpr int64_t kPieceCells = 256;
// How far the prefetches of the output lead while voxels are divided.
inline constexpr int64_t kVoxelsAhead = 512;
// The times whose range is worth a thread.
inline constexpr int64_t kRangeTaskEvents = 128 * kRunEvents;

// --- CPU: dense grids ---

// Each thread has cells of its own; together they may be as large as this, or as the events.
inline constexpr int64_t kPrivateGridsBytes = 128 << 20;
// Each thread has planes of its own to clear and merge, so it needs so many events, and one for so many
// pixels.
inline constexpr int64_t kDenseGrainEvents = 1 << 14;
inline constexpr int64_t kPixelsPerGrainEvent = 8;
// The pixels of a plane that one task merges and finishes.
inline constexpr int64_t kBandPixels = 1 << 15;

// --- CPU: sparse grids ---

// Past this the lists leave the cache. It must stay below 2^24, where a float32 count is exact.
inline constexpr int64_t kMostListedEvents = 1 << 22;
// Listing an event takes as long as clearing and merging this many bytes of a thread's own planes.
inline constexpr int64_t kPlaneBytesPerEvent = 16;
// Each tile's list starts with a whole block, which would be large beside a smaller plane.
inline constexpr int64_t kFewestListedPixels = 4096;
// What repays a thread: about 20 us of work.
inline constexpr int64_t kSparseGrainEvents = 1 << 13;
inline constexpr int64_t kSparseGrainBytes = 1 << 18;
// Summing an event takes as long as clearing this many bytes.
inline constexpr int64_t kClearedBytesPerEvent = 64;
// From this many shares on, dividing all of a tile's voxels on vectors is faster than those that were
// touched.
inline constexpr int64_t kCrowdedTileShares = 800;
// A tile is a stretch of one plane whose 32-bit cells fit the L1 cache.
inline constexpr uint32_t kTileCells = 8192;
// A tile's list grows by blocks. Longer ones have fewer links, and waste more at the list's end.
inline constexpr int64_t kListBlockShares = 256;
// How far prefetches lead in a list. There are too many lists for the processor to follow.
inline constexpr int64_t kSharesAhead = 16;

// --- All GPUs: sorting events into tiles ---

// Each tile's cells are written out once more at the end, which takes many events to repay.
inline constexpr int64_t kFewestSortedEvents = 1 << 22;
// This bounds the scratch memory of a sort, and the time that a hot pixel can take.
inline constexpr int64_t kMostSortedEvents = 1 << 26;

// --- CUDA ---

// Of the kernels that work straight on the grid. Each block adds its summary at its end, so just enough are
// launched to fill the GPU.
inline constexpr int kScatterThreads = 256;
inline constexpr int kScatterBlocksPerSm = 8;
// Of a block that sums a tile. Two such blocks share a multiprocessor.
inline constexpr int kSumThreads = 1024;
// A thread's loads of events or records that are under way together.
inline constexpr int kLoadsInFlight = 4;

// --- OpenCL and WebGPU ---

// Of a group that sums a tile. NVIDIA's Vulkan driver runs one group with that much shared memory at a time,
// so there it is large.
inline constexpr int64_t kOpenclSumThreads = 512;
inline constexpr int64_t kWebgpuSumThreads = 1024;
// The same holds for the words of records that a thread sorts.
inline constexpr int kOpenclSortedWords = 16;
inline constexpr int kWebgpuSortedWords = 8;
// Tiles are sliced until each compute unit has so many groups. WebGPU does not tell its units.
inline constexpr int kSumGroupsPerUnit = 8;
inline constexpr int kGuessedUnits = 132;
// The events that a thread adds straight to the grid. More leave fewer groups, and fewer summaries to read.
inline constexpr int64_t kScatteredPerThread = 4;

}  // namespace isokern::detail::tuning::grid

namespace isokern::detail::tuning::batch {

// --- All GPUs ---

// A tile is summed by one block, so a Grid is faster for a long item.
inline constexpr int64_t kLongestItemEvents = 1 << 22;
// Each slab reads all records of its tile.
inline constexpr int64_t kMostSlabsPerTile = 32;
// Bounds the sorted records of the items that go in one launch.
inline constexpr int64_t kScratchBytes = 256 << 20;
// Few items get small slabs, so that there are blocks enough to fill the GPU.
inline constexpr int64_t kWantedBlocks = 512;
inline constexpr int64_t kNarrowestSlabPixels = 64;
// Real events crowd, and the block of a wide tile could be left with most of them.
inline constexpr int64_t kWidestSlabPixels = 2048;

// --- CUDA ---

// The events that a thread sorts. More make longer pieces, and take more registers and shared memory.
inline constexpr int kCudaEventsPerThread = 8;
// Of a block that sums a slab, and the loads of each that are under way together.
inline constexpr int kSumThreads = 512;
inline constexpr int kLoadsInFlight = 4;

// --- OpenCL and WebGPU ---

// The events that a thread sorts. With more, shared memory holds fewer threads.
inline constexpr int64_t kJitEventsPerThread = 8;

}  // namespace isokern::detail::tuning::batch

namespace isokern::detail::tuning::tone_map {

// --- CPU ---

// The cells of a task.
inline constexpr int64_t kCpuBandCells = 1 << 15;
// So many cells are tested at once, and skipped if all are empty.
inline constexpr int64_t kSkippedCells = 16;

// --- GPUs ---

// The cells of a thread on CUDA, and of a group on OpenCL and WebGPU. More leave fewer histograms to merge.
inline constexpr int kCudaCellsPerThread = 16;
inline constexpr int64_t kJitBandCells = 4096;

}  // namespace isokern::detail::tuning::tone_map
