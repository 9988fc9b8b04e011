#pragma once

#include <cstdint>

// Nothing in this file changes a result: its numbers only decide the speed and memory of scans and
// reductions.
namespace isokern::detail::tuning::lines {

// --- CPU: panels and tiles ---

// Shorter runs are packed first, and converted together.
inline constexpr int64_t kShortestConvertedRunElements = 64;
// The lanes of the widest vector.
inline constexpr int64_t kLaneMultiple = 16;
// Memory is fetched in pairs of cache lines.
inline constexpr int64_t kShortestRunElements = 32;
// Below this many elements, setting a panel up costs more than its arithmetic.
inline constexpr int64_t kSmallestPanelElements = 1024;
// Below this many, it also costs more than using cache lines only in part.
inline constexpr int64_t kSmallestDensePanelElements = 256;
// A lone packed line of the working dtype up to this size fits one tile, and needs no panels.
inline constexpr int64_t kLongestPlainLineElements = 8192;

// --- CPU: threads ---

// Enough for any tile. Pages that are never touched cost nothing.
inline constexpr int64_t kRecycledBytes = 256 << 10;
// A claim waits for all of the thread's stores to land, so where tasks are many it takes several.
inline constexpr int64_t kBatchesPerThread = 8;
inline constexpr int64_t kMostTasksInBatch = 8;

// --- CUDA: a thread for each line ---

// Of a block.
inline constexpr int kShortLineThreads = 256;
// Lines of up to so many elements would leave most of a chunk empty, and take smaller ones.
inline constexpr int kLongestInSmallChunks = 6;
// A thread's chunks follow each other, so longer lines must be more to keep memory busy.
inline constexpr int64_t kFewestLinesPerSmAndElement = 3;
// More threads than this take longer to start than to move two elements each.
inline constexpr int64_t kMostPairs = 1 << 20;
// The cache merges a thread's loads from so short a line, but not its stores.
inline constexpr int64_t kMostCachedLineBytes = 96;

// --- CUDA: a thread for each element ---

// With more threads in all, tiles are faster.
inline constexpr int64_t kMostSpreadElements = 3 << 16;

// --- CUDA: tiles ---

// A thread's loads that are under way together. More would keep more converted elements in flight, but costs
// registers and time to compile.
inline constexpr int kTileLoadsInFlight = 8;

// --- OpenCL and WebGPU ---

// Neighbouring lines that are read together, to fill a memory transaction.
inline constexpr int kColumnBits = 5;
// A run takes up to this many bytes, or 8 words on WebGPU: shorter runs fill more of each transaction where a
// thread stores its own. Short lines get runs that they fill, down to a Quad of words.
inline constexpr int64_t kThreadRunBytes = 64;
inline constexpr int kLeastRunBits = 2;
// Below so many elements, a kernel for the shape is not worth compiling.
inline constexpr int64_t kOwnKernelElements = 1 << 20;

}  // namespace isokern::detail::tuning::lines

namespace isokern::detail::tuning::scan {

// --- CPU: tiles ---

// The fewest bytes for which another thread pays.
inline constexpr int64_t kGrainBytes = 64 << 10;
// A tile stays in the second cache; one of short lines, which is turned round twice, in the first.
inline constexpr int64_t kTileBytes = 64 << 10;
inline constexpr int64_t kShortLinesTileBytes = 16 << 10;
// Narrower columns are turned into rows, and shorter lines that are turned anyway into columns.
inline constexpr int64_t kShortestTurnedRowBytes = 192;
inline constexpr int64_t kNarrowestColumnsBytes = 20;
// So are these, if they have to be copied anyway.
inline constexpr int64_t kFullColumnsBytes = 64;
// A tile that is turned round has runs of at least so many elements on both sides.
inline constexpr int64_t kTurnedRunElements = 64;
// Any other has at least the rows of two groups.
inline constexpr int64_t kFewestTileRows = 16;
// A panel's carry should stay in the first cache, and narrow panels for more threads would read memory badly.
inline constexpr int64_t kWidestColumnsBytes = 4096;
inline constexpr int64_t kSharedWidthBytes = 1024;
// Arrays that fit the threads' caches are read as fast in panels of this width.
inline constexpr int64_t kCachedWidthBytes = 256;
// Shorter lines are quicker as columns, for all that they are turned round twice. The first is for kernels
// that have masks for short rows.
inline constexpr int64_t kShortestMaskedRowBytes = 20;
inline constexpr int64_t kShortestUnmaskedRowBytes = 192;

// --- CPU: memory and threads ---

// Stores that bypass the cache save reading the output first, once it is too large to stay there.
inline constexpr int64_t kCachedOutputBytes = 16 << 20;
// A smaller array is likely in a cache that needs no prefetching.
inline constexpr int64_t kNearBytes = 1 << 20;
// After this long, the thread that owes a block's summary has most likely lost its core.
inline constexpr int64_t kSummaryPatienceUs = 30;

// --- CUDA ---

// The packed engine gives each line a block, which shorter lines would not fill.
inline constexpr int64_t kShortestPackedLineElements = 2048;

}  // namespace isokern::detail::tuning::scan

namespace isokern::detail::tuning::reduce {

// --- CPU: the choice of a route ---

// How many elements of a line a tile has at most when it is gathered, and a step across rows.
inline constexpr int64_t kGatheredElements = 8192;
inline constexpr int64_t kStepElements = 16;
// The end of a row costs about as much as so many more elements.
inline constexpr int64_t kRowEndElements = 48;
inline constexpr int64_t kShortestSplitRowElements = 32;
// Runs of this many elements are read at about full speed, from memory and from a cache of this size.
inline constexpr int64_t kLongRunElements = 256;
inline constexpr int64_t kCachedRunElements = 32;
inline constexpr int64_t kCachedInputBytes = 2 << 20;

// --- CPU: tiles ---

// The fewest bytes for which another thread pays.
inline constexpr int64_t kGrainBytes = 96 << 10;
// A smaller input is likely in a shared cache, or in those of its threads.
inline constexpr int64_t kFarBytes = 8 << 20;
inline constexpr int64_t kOwnCacheBytes = 2 << 20;
// A tile that is copied should stay in the first cache, and one that is searched in the second. Any other
// need only leave the threads enough to share.
inline constexpr int64_t kCopiedTileBytes = 32 << 10;
inline constexpr int64_t kSearchedTileBytes = 128 << 10;
inline constexpr int64_t kStreamedTileBytes = 1 << 20;
// Memory is read fastest in runs of some pages, and tolerably in runs of a few cache lines.
inline constexpr int64_t kWidestTileBytes = 8 << 10;
inline constexpr int64_t kGatheredRunBytes = 1 << 10;
// Each tile leaves a total for each line, which the next stage must read.
inline constexpr int64_t kShortestTileElements = 32;
// Shorter lines would leave vectors part empty, and are turned into columns.
inline constexpr int64_t kVectorBytes = 64;
// A sum of floats costs so little for each row that it takes even these where they lie.
inline constexpr int64_t kShortestAddedRowElements = 7;
// Columns that are this few bytes wide are turned into rows. Sums of floats have narrow vectors for them.
inline constexpr int64_t kNarrowColumnsBytes = 24;
// One long line is searched for its extreme in just the best of this many pieces.
inline constexpr int64_t kSearchedPieces = 16;
inline constexpr int64_t kShortestSearchedElements = 2048;
// Shorter rows of narrow integers are converted together before they are added.
inline constexpr int64_t kShortestWideningElements = 128;

// --- CPU: across rows ---

// Memory is read fastest in runs of a page.
inline constexpr int64_t kPageRunBytes = 4 << 10;
// A task's totals stay in the second cache until they are stored; a copied tile stays in the first.
inline constexpr int64_t kTaskBytes = 2 << 20;
inline constexpr int64_t kCopiedRowsBytes = 32 << 10;
inline constexpr int64_t kMostTaskSteps = 256;
// Strips that are apart would have to be copied together, which pays only if they are smaller.
inline constexpr int64_t kSmallestStripElements = 2048;
// How far the prefetches of the totals lead.
inline constexpr int64_t kLanesAhead = 8;

// --- CUDA ---

// The packed engine needs fewer instructions than tiles do, but a second launch for long lines, and it is
// slow at a line's ragged end.
inline constexpr int64_t kFewestPackedElements = 1 << 23;
inline constexpr int64_t kShortestRaggedElements = 1 << 15;
inline constexpr int64_t kPackedWarpElements = 1024;
// Fewer elements are read from the cache, out of order, sooner than a second launch would end.
inline constexpr int64_t kFewestFoldedElements = 1 << 19;
// A warp that reads shorter folds by their index still touches few cache lines.
inline constexpr int64_t kShortestFoldElements = 8;
// A row must hold as many short folds for their loads to fill sectors.
inline constexpr int64_t kFewestFoldsInRow = 16;
// Blocks take several tiles each while that leaves a few waves of them.
inline constexpr int kEnoughBlocksPerSm = 16;
// More resident blocks hide more latency, and leave each thread fewer registers.
inline constexpr int kTileBlocksPerSm = 4;

}  // namespace isokern::detail::tuning::reduce

namespace isokern::detail::tuning::exact_sum {

// --- CPU ---

// The fewest terms for which another thread pays, and the most of a task and of a tile.
inline constexpr int64_t kGrainTerms = 1 << 15;
inline constexpr int64_t kTaskTerms = 1 << 17;
inline constexpr int64_t kTileTerms = 1 << 14;
// Lines that share cache lines are read together.
inline constexpr int64_t kNeighbouringLines = 16;
// Of a panel. A sum has hundreds of bytes.
inline constexpr int64_t kMostSums = 64;

// --- All GPUs ---

// So many lines that are this short get a thread each, and need no sums in scratch memory.
inline constexpr int64_t kFewestShortLines = 1024;
inline constexpr int64_t kShortLineTerms = 512;
// Bounds the scratch memory of longer lines' sums.
inline constexpr int64_t kLinesAtOnce = 8192;

// --- CUDA ---

// A launch is whole waves of so many blocks, as long as each thread still gets so many terms.
inline constexpr int kBlocksPerSm = 6;
inline constexpr int kLeastTermsPerThread = 16;
// A thread's loads that are under way together.
inline constexpr int kLoadsInFlight = 4;

}  // namespace isokern::detail::tuning::exact_sum
