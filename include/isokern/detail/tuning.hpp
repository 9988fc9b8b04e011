#pragma once

#include <cstddef>
#include <cstdint>

// Nothing in this file changes a result: its numbers only decide the speed and memory of the engines that
// templates force into headers.
namespace isokern::detail::tuning::engines {

// --- CPU ---

// A line is cut into blocks that fit the cache. It is a power of two, as the tree's blocks are.
inline constexpr int64_t kCpuBlockElements = 1 << 14;
// An aligned run of so many is scanned as one tree, with one update of the cursor. It is a power of two.
inline constexpr int kSerialRunElements = 8;
// A reducer's leaves wait on the stack, and are combined so many at a time.
inline constexpr size_t kBufferedLeavesBytes = 2048;

// --- CUDA: loops ---

// Of a block of a loop over a range. More may not have the registers to launch.
inline constexpr int kLoopThreads = 256;
// Where there are threads to spare, each finds its x and y once for several points along z. That takes a box
// of so many points, and so deep.
inline constexpr int kPointsAlongZ = 8;
inline constexpr int64_t kLeastDeepBoxPoints = 1 << 22;
inline constexpr int64_t kLeastDeepBoxExtent = 64;
// A league whose scratch in global memory would take more runs in several launches.
inline constexpr int64_t kTeamScratchBytes = 1 << 30;

// --- CUDA: reductions ---

// A block's warps, and what a lane holds in registers. More leave fewer totals for the next launch.
inline constexpr int kReduceWarps = 8;
inline constexpr int kReduceBytesPerLane = 128;
// Blocks take more rounds only while so many of them are left, which keep the GPU full.
inline constexpr int64_t kEnoughReduceBlocks = 8192;
// Where a reducer's threads each gather many points, so many of them share the loop.
inline constexpr int64_t kGatheringThreadsPerSm = 1024;

// --- CUDA: scans ---

// The more of the input that waits on the chip, the better the look-back's latency is hidden. So a warp fills
// its registers several times, and parks all but the last round in shared memory.
inline constexpr int kScanWarps = 8;
inline constexpr int kScanBytesPerLane = 64;
inline constexpr int kScanRounds = 4;
inline constexpr int kScanBlocksPerSm = 4;

}  // namespace isokern::detail::tuning::engines
