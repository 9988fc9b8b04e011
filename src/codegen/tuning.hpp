#pragma once

#include <cstddef>
#include <cstdint>

// Nothing in this file changes a result: its numbers only decide the speed and memory of compiled element
// code.
namespace isokern::detail::tuning::codegen {

// --- Unrolling, for all devices ---

// In instructions. The body is written up to six times, which the work that is saved must be worth.
inline constexpr int kLeastSharedInstructions = 16;
inline constexpr int kMostInstructionsPerShared = 12;
inline constexpr size_t kMostUnrolledInstructions = 20'000;

// --- CPU: costs and tasks ---

// A pass may find just one more varying variable, so after these all are taken to vary.
inline constexpr int kMostAnalysisPasses = 8;
// What cost_of() takes for a loop's turns, and for a slow opcode and an array where a plain opcode costs 1.
inline constexpr int64_t kGuessedTurns = 64;
inline constexpr int64_t kSlowOpcodeCost = 16;
inline constexpr int64_t kArrayCost = 4;
// In the units of cost_of(): about 10 microseconds, which pay for a thread.
inline constexpr int64_t kGrainCost = 1 << 19;
// Long launches have longer tasks, so that threads keep to their own pages. Each still gets several.
inline constexpr int64_t kMostGrainsInTask = 64;
inline constexpr int64_t kTasksPerThread = 8;
// Scratch memory up to this size lies on the stack, and needs no allocation.
inline constexpr int64_t kStackScratchBytes = 40 << 10;

// --- CPU: tiles ---

// Staged operands share this much of the first cache.
inline constexpr int64_t kStagingBytes = 16 << 10;
// A transposed operand is read in runs across the rows. Both must be long enough for the prefetcher, which
// only the second cache has room for.
inline constexpr int64_t kCrossedStagingBytes = 128 << 10;
inline constexpr int64_t kCrossedRowElements = 256;
// Shorter rows are packed together, since a call, and more so its tail, would cost as much as the row.
inline constexpr int64_t kShortestEvenRowElements = 128;
inline constexpr int64_t kShortestRowElements = 512;

// --- CPU: the interpreter ---

// A block's values should fit the first cache, yet a step must do enough to pay for its call.
inline constexpr int64_t kInterpretedBlockBytes = 24 << 10;
inline constexpr int64_t kFewestBlockChunks = 4;
inline constexpr int64_t kMostBlockChunks = 32;
// Its cost over that of machine code, which makes its grains smaller.
inline constexpr int64_t kInterpreterSlowness = 8;

// --- CPU: x86 code ---

// How much more often than its surroundings a region is taken to run.
inline constexpr double kLoopWeight = 16;
inline constexpr double kWhenWeight = 1.0 / 16;
// Interleaving stops where the code would leave the first cache, or where spills cost more than it gains.
inline constexpr size_t kMostInterleavedOperations = 4096;
inline constexpr double kMostSpillWork = 0.3;
// With so many instructions for each array, the processor cannot look far enough ahead to keep memory busy,
// and prefetches cost little. They lead by so many elements.
inline constexpr size_t kLeastPrefetchingInstructions = 6;
inline constexpr int kElementsAhead = 512;
// A table that needs more permutations than this is gathered.
inline constexpr int kMostPermutations = 4;

// --- CUDA ---

// A thread's loads of each input, which are under way together. A fold has no stores to keep memory busy.
inline constexpr int kVectorsPerThread = 2;
inline constexpr int kFoldedVectorsPerThread = 4;
// More elements spread the cost of addresses and constants, but compiling takes longer with each copy of the
// code.
inline constexpr int64_t kMostThreadInstructions = 1600;
inline constexpr int64_t kMostHeavyInstructions = 2000;
// Each element of each array takes a register, and beyond this fewer warps fit than hide the memory's
// latency.
inline constexpr int64_t kMostThreadAccesses = 32;
// The driver expands these into a refinement and a call for the rare cases.
inline constexpr int64_t kDivisionInstructions = 12;

// --- OpenCL and WebGPU ---

// A thread loads all its elements before it computes, since one load at a time leaves the memory idle. Each
// element repeats the code, though, and long code has little to gain for its time in the compiler.
inline constexpr size_t kMostInstructionsForFour = 160;
inline constexpr size_t kMostInstructionsForTwo = 480;
// A narrow element that is stored alone costs two atomic operations.
inline constexpr size_t kMostInstructionsForWords = 640;

}  // namespace isokern::detail::tuning::codegen
