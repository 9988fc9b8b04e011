#pragma once

#include <chrono>
#include <cstdint>

// Nothing in this file changes a result: its numbers only decide the speed and memory of loops and of
// staging.
namespace isokern::detail::tuning::parallel {

// --- The pipeline that stages host data through a GPU ---

// Larger chunks take fewer launches, and smaller ones overlap their copies with work sooner.
inline constexpr int64_t kChunkBytes = 16 << 20;
// One chunk uploads, one is worked on or downloads, and the host fills or empties another.
inline constexpr int kSlots = 4;
// A slot's pinned memory. All slots together must fit what is kept for reuse, since pinning is slower than
// the bus.
inline constexpr int64_t kMostSlotBytes = 3 * kChunkBytes;
// Below this, the driver's own staging is as fast as ours.
inline constexpr int64_t kSmallestStagedBytes = 1 << 20;

// --- Loops on the CPU ---

// A tile of a box should repay finding it, while each thread still gets several.
inline constexpr int64_t kMostTilePoints = 1 << 13;
inline constexpr int kTilesPerThread = 8;
// How long a team's thread spins at a barrier before it sleeps, and so has to be woken.
inline constexpr std::chrono::microseconds kBarrierPatience{200};

}  // namespace isokern::detail::tuning::parallel
