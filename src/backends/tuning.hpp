#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

// Nothing in this file changes a result: its numbers only decide the speed and memory of the back ends.
namespace isokern::detail::tuning::cpu {

// --- Memory ---

// Freed blocks are kept for reuse from this size on, and up to this much in all.
inline constexpr int64_t kSmallestPooledBytes = 64 << 10;
inline constexpr int64_t kPoolBytes = 512 << 20;
// The fewest bytes of a plain copy or fill for which another thread pays.
inline constexpr int64_t kCopyGrainBytes = 1 << 20;

// --- Strided copies ---

// About a core's own cache. A larger array with gaps is prefetched.
inline constexpr int64_t kNearBytes = 1 << 20;
// The call of a kernel costs as much as moving this many elements one by one.
inline constexpr int64_t kSmallestPlaneElements = 32;
// Only the start of a run is prefetched; the processor's own prefetcher notices a run after a few misses.
inline constexpr int64_t kPrefetchedRunBytes = 1024;
// How far a copy's prefetches lead: by so many bytes of runs, but by no more than so many runs.
inline constexpr int64_t kCopiedBytesAhead = 2048;
inline constexpr int64_t kMostCopiedRunsAhead = 16;
// How far a transposition's prefetches lead.
inline constexpr int64_t kTransposedRunsAhead = 8;

// --- Threads ---

// A wait polls so many times before it starts to yield, since the awaited thread may need this core.
inline constexpr int kBusyPolls = 128;
// How long an idle worker polls: enough for the next step of a call, or the next call of a loop.
inline constexpr std::chrono::microseconds kWorkerPatience{50};
// Shorter than the system's usual turn, so that a worker displaces a spinning thread at once.
inline constexpr std::chrono::microseconds kWorkerTurn{1000};
// A caller that waits looks this often for a worker that has lost its core, and sleeps after so many looks.
inline constexpr std::chrono::microseconds kTimeBetweenLooks{15};
inline constexpr int kMostLooks = 64;
// Waking a thread takes microseconds, so those that were woken help.
inline constexpr int kWokenByWorker = 2;

}  // namespace isokern::detail::tuning::cpu

namespace isokern::detail::tuning::cuda {

// --- Memory ---

// Pinning is slower than the bus, so freed pinned memory is kept for reuse.
inline constexpr int64_t kPinnedPoolBytes = 256 << 20;
// Retired memory is worth a wait once there is this much of it, or so many objects.
inline constexpr int64_t kReclaimBytes = 64 << 20;
inline constexpr int64_t kReclaimObjects = 1024;
// Asking the caller's allocator takes microseconds, which would show in calls that need less.
inline constexpr int64_t kSmallestLoanBytes = 4 << 20;
// Freed blocks up to this size are kept for their stream, which spares a call of the driver's pool.
inline constexpr int64_t kLargestSpareBytes = 16 << 20;
// A block weighs its bytes, but enough to keep the lists short. The blocks of a stream that another library
// has destroyed stay until the memory is drained, so there is a limit for all streams too.
inline constexpr int64_t kLeastSpareWeightBytes = 256 << 10;
inline constexpr int64_t kStreamSpareBytes = 32 << 20;
inline constexpr int64_t kAllSpareBytes = 256 << 20;

// --- Single-pass scans and reductions ---

// Allocating and clearing a tile state takes longer than a middling kernel, so the first streams each keep
// one. Every GPU holds the memory of all of them.
inline constexpr int kKeptTileStates = 8;
inline constexpr int64_t kKeptTileStateBytes = 1 << 20;

}  // namespace isokern::detail::tuning::cuda

namespace isokern::detail::tuning::jit {

// --- OpenCL and WebGPU alike ---

// The caches' entries. What is dropped has to be compiled or uploaded again.
inline constexpr size_t kMostSourcePrograms = 1024;
inline constexpr size_t kMostConstantBuffers = 256;
// Freed buffers are kept for reuse up to one part in so many of the device's memory, or up to these bytes if
// it does not tell its size.
inline constexpr int64_t kMemoryPerCachedByte = 8;
inline constexpr int64_t kGuessedCacheBytes = 1 << 30;
// A group's threads where a kernel asks for no other number.
inline constexpr int64_t kGroupThreads = 256;
// Bounds the scratch memory of an unaligned copy.
inline constexpr int64_t kUnalignedPieceBytes = 16 << 20;
// A copy to or from the device goes through host buffers of this size, a piece at a time.
inline constexpr int64_t kStagingBytes = 8 << 20;
// One core copies more slowly than a bus. Another thread pays from so many bytes on.
inline constexpr int64_t kStagingGrainBytes = 1 << 20;

// --- OpenCL ---

// A smaller copy is left to the driver.
inline constexpr int64_t kOpenclSmallestStagedBytes = 1 << 20;

// --- WebGPU ---

// A smaller upload is written through the queue, which needs no buffer to be mapped.
inline constexpr int64_t kWebgpuSmallestStagedBytes = 1 << 18;
// From this size on, a copy within the device repays a kernel in place of WebGPU's own slow copy.
inline constexpr int64_t kSmallestKernelCopyBytes = 1 << 20;
// This much keeps the device busy while the next is recorded. It also keeps submissions short, and
// those are what a watchdog times.
inline constexpr int64_t kMostSubmittedThreads = 1 << 20;
inline constexpr int kMostSubmittedCommands = 64;
// A copy or a fill counts as one thread for so many bytes.
inline constexpr int64_t kCopiedBytesPerThread = 64;
// Each holds memory until it is known to be done.
inline constexpr int kMostUnfinishedSubmissions = 256;

}  // namespace isokern::detail::tuning::jit
