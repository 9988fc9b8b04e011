#pragma once

#include <cstddef>
#include <cstdint>

// Nothing in this file changes a result: its numbers only decide the speed and memory of the operations on
// signals.
namespace isokern::detail::tuning::dsp {

// --- Estimates for `auto` ---

// Nanoseconds on one core for each byte, so that they serve every dtype: to read or write it, for each
// product in it, and for each doubling of a transform's length or of a filter's.
inline constexpr double kMoveNs = 0.07;
inline constexpr double kProductNs = 0.012;
inline constexpr double kTransformNs = 0.03;
inline constexpr double kOverlapSaveNs = 0.06;
// The work of a length that needs Bluestein's method over that of one with small factors.
inline constexpr int64_t kBluesteinFactor = 4;
// A guess of an overlap-save block's samples for each tap.
inline constexpr int64_t kBlockPerTap = 8;
// A recursive filter's multiplications for each delay and sample, in both passes.
inline constexpr int64_t kProductsOfDelay = 5;

// --- Caches ---

// The latest plans, windows and filters that are kept, and their memory beside the newest. What is dropped
// has to be made again.
inline constexpr size_t kMostPlans = 64;
inline constexpr int64_t kMostPlanBytes = 1 << 30;

// --- Copies ---

// With longer strides, neither a line's points nor neighbouring lines would be read together.
inline constexpr int64_t kNearStrideElements = 8;
// An STFT reads each sample several times, so those that lie further apart are worth a copy.
inline constexpr int64_t kMostChannelsInPlace = 4;
// A stream's chunk with so many samples past its seam is spared a copy, at the price of a second run.
inline constexpr int64_t kLeastUncopiedSamples = 1 << 18;

// --- Spectra ---

// Tasks grow until a thread has no more than so many.
inline constexpr int64_t kWelchTasksPerThread = 16;

// --- The steps between transforms ---

// The terms that are worth a thread, which gets at least so many outputs.
inline constexpr int64_t kSweepGrainTerms = 1 << 15;
inline constexpr int64_t kLeastSweepOutputs = 512;
// Of a block on CUDA.
inline constexpr int kSweepThreads = 256;

// --- The terms of NaNs and infinities ---

// Bounds the table of marks. In a longer signal, stretches share a mark, and more of them are searched.
inline constexpr int64_t kMostMarks = 1 << 16;
// The outputs that are worth a thread.
inline constexpr int64_t kNonfiniteGrainOutputs = 1 << 16;
// The outputs of a GPU's thread.
inline constexpr int64_t kNonfiniteRunOutputs = 64;
// Of a block on CUDA.
inline constexpr int kNonfiniteThreads = 256;

}  // namespace isokern::detail::tuning::dsp

namespace isokern::detail::tuning::fft {

// --- Scratch memory ---

// A batch of lines should stay in the cache between its steps: in each CPU thread's, or in a GPU's.
inline constexpr int64_t kBatchBytesPerThread = 1 << 19;
inline constexpr int64_t kGpuBatchBytes = 16 << 20;
// An ample batch takes fewer launches. It has one part in so many of the GPU's memory, up to a limit.
inline constexpr int64_t kMemoryPerAmpleByte = 64;
inline constexpr int64_t kMostAmpleBytes = 16 * kGpuBatchBytes;
// A CPU thread keeps this much from call to call, which serves the longest lines in lanes. A block from the
// pool would mostly lie in another core's cache.
inline constexpr int64_t kRecycledBytes = 5 << 19;

// --- CPU: threads ---

// The points that are worth a thread.
inline constexpr int64_t kGrainPoints = 1 << 14;
// The bytes of points that are worth a thread, and that are worth claiming as a task.
inline constexpr int64_t kGrainBytes = 32 << 10;
inline constexpr int64_t kTaskBytes = 16 << 10;
// The entries of a plan's tables that are worth a thread.
inline constexpr int64_t kTableTaskEntries = 1 << 13;
// The points that are worth a thread when lines are screened for NaNs and infinities.
inline constexpr int64_t kScreenGrainPoints = 1 << 19;
// Threads share passes until there is a block for each.
inline constexpr int64_t kShortestSharedPoints = 1024;

// --- CPU: a line in each lane, or one line at a time ---

// A shorter line cannot fill vectors by itself.
inline constexpr int64_t kShortestAlonePoints = 49;
// The speed of a line by itself over one in a lane, with full vectors: if it is read where it lies, and if it
// is copied.
inline constexpr double kSpeedInPlace = 1.05;
inline constexpr double kSpeedOfCopy = 0.83;
// A vector of longer lines outgrows a core's second cache.
inline constexpr int64_t kLongestInLanesPoints = 8192;
// So many strided lines go in lanes even if that leaves threads idle, since copying them into rows and back
// takes longer than the transforms.
inline constexpr int64_t kFewestLinesInLanes = 12;
// Lines that go one by one each pass over all of a strided array, which must stay in the cache.
inline constexpr int64_t kMostStridedBytes = 256 << 10;

// --- CPU: caches ---

// How far prefetches lead, since the processor does not foresee a column.
inline constexpr int64_t kPointsAhead = 12;
// The next lines are prefetched only up to this size, in lanes and alone, since they share the cache with the
// current ones.
inline constexpr int64_t kPrefetchedLanesBytes = 256 << 10;
inline constexpr int64_t kPrefetchedLineBytes = 128 << 10;
// Passes go depth first, down to stretches of this size, which stay in the cache through the rest.
inline constexpr int64_t kCachedPassBytes = 16 << 10;

// --- GPUs: the costs of a route, in trips through memory ---

// A stage's launch, and the scratch memory before it.
inline constexpr double kCostOfStage = 0.3;
// With few groups on a multiprocessor, one's arithmetic hides less of another's wait for memory.
inline constexpr double kCostOfTwoGroups = 1.1;
inline constexpr double kCostOfOneGroup = 1.35;
// Four passes in shared memory take one and a half trips.
inline constexpr double kCostOfEnds = 0.35;
inline constexpr double kCostOfPass = 0.28;
// Beside a stage in registers, and more so with lines too short to keep a group busy.
inline constexpr double kCostOfTables = 0.1;
inline constexpr double kCostOfStubs = 0.5;
inline constexpr int64_t kShortestBusyPoints = 8;
// Memory moves sectors of 32 bytes. These are the costs of accesses of 64 bytes and of 32, and the bytes that
// a smaller one counts as.
inline constexpr double kCostOfTwoSectors = 1.1;
inline constexpr double kCostOfOneSector = 1.4;
inline constexpr double kPartSectorBytes = 40.0;

// --- GPUs: stages ---

// A stage with under half this many groups is spread over more, whose threads each get a few points.
inline constexpr int64_t kBusyGroups = 256;
inline constexpr int64_t kFewPointsPerThread = 4;
// Up to this length its tiles still keep four lines that lie across memory.
inline constexpr int64_t kLongestWidePoints = 2048;
// Up to this many points, fewer launches gain more than wide accesses.
inline constexpr int64_t kSmallJobPoints = 1 << 18;
// A thread's round within a shorter line would leave it too few neighbours.
inline constexpr int64_t kShortLinePoints = 128;
// Such a line goes through the tile, unless a pass would read or write so many bytes of it together.
inline constexpr int64_t kShortestReadBytes = 32;
inline constexpr int64_t kShortestWriteBytes = 64;
// The transforms that a stage takes side by side to turn rows into columns.
inline constexpr int64_t kTurnedTransforms = 4;

// --- CUDA: kernels that are written for one stage ---

// A variant gets a kernel when it comes for the second time. That number doubles with each so many kernels,
// which bounds the memory and the waits of a program that goes through very many lengths.
inline constexpr size_t kKernelsPerDoubling = 64;
// The counts of variants that have come are forgotten when there are so many.
inline constexpr size_t kMostCountedVariants = 4096;
// A step reads or writes memory itself if so many bytes of a line go together.
inline constexpr int64_t kDirectReadBytes = 64;
inline constexpr int64_t kDirectWriteBytes = 128;
// A launch of no more groups is sparse, and gains nothing from room for several on a multiprocessor.
inline constexpr int64_t kFewGroups = 128;
// A small job has up to so many points, and a group of it up to so many.
inline constexpr int64_t kSmallVariantPoints = 1 << 18;
inline constexpr int64_t kSmallTilePoints = 4096;
// Of a group whose lines lie along memory. They gain nothing from neighbours, and small groups fill a
// multiprocessor best.
inline constexpr int64_t kAlongGroupPoints = 2048;
// A group adds the powers of so many bytes of segments, which spares memory and still leaves a multiprocessor
// several groups. One thread adds a bin of them all, so short ones are limited in number too.
inline constexpr int64_t kBranchBytes = 32 << 10;
inline constexpr int64_t kMostBranchSegments = 16;
// The threads of one group cannot hold a longer segment while they find its trend.
inline constexpr int64_t kLongestSegmentBytes = 128 << 10;

}  // namespace isokern::detail::tuning::fft

namespace isokern::detail::tuning::fir {

// --- CPU ---

// The multiplications that are worth a thread, and what an output costs in those beside its taps.
inline constexpr int64_t kGrainMultiplications = 1 << 19;
inline constexpr int64_t kMultiplicationsPerOutput = 16;
// The vectors of sums that stay in registers, and share each load of a tap.
inline constexpr int kSumVectors = 8;
// A tile's samples or outputs, which each phase goes over again. A longer period goes without vectors, in
// tiles of so many outputs.
inline constexpr int64_t kTileSamples = 4096;
inline constexpr int64_t kScalarTileOutputs = 64;

// --- GPUs ---

// A GPU thread's outputs. It is odd, so that neighbours use different banks of shared memory.
inline constexpr int64_t kOutputsPerThread = 15;
// OpenCL and WebGPU take fewer if shared memory does not hold their tile.
inline constexpr int64_t kGroupThreads = 128;

}  // namespace isokern::detail::tuning::fir

namespace isokern::detail::tuning::iir {

// --- CPU ---

// Samples, or steps of one delay, that are worth a thread.
inline constexpr int64_t kGrainSamples = 1 << 15;
// Of each block at a time, so that they stay in the nearest cache.
inline constexpr int64_t kTileSamples = 160;
// A piece has this much for each thread. The second pass over the samples then finds them in the cache.
inline constexpr int64_t kPieceBytesPerThread = 1 << 20;

// --- OpenCL and WebGPU ---

// A group's threads, and the samples that each has in shared memory at a time.
inline constexpr int64_t kJitThreads = 64;
inline constexpr int64_t kJitTileSamples = 16;

}  // namespace isokern::detail::tuning::iir
