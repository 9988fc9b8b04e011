#pragma once

#include <cstdint>
#include <span>

#include "ops/events/binning.hpp"
#include "ops/events/tuning.hpp"

namespace isokern::detail {

/// For each event of a run, its cell, what it gives there, and what a voxel gives one channel on.
struct alignas(64) PlacedRun {
  uint32_t cells[tuning::grid::kRunEvents];
  int32_t firsts[tuning::grid::kRunEvents];
  int32_t seconds[tuning::grid::kRunEvents];
};

/// The CPU grid's work on vectors, for the best instruction set.
struct RunKernels {
  uint16_t (*greatest)(const uint16_t* run);
  TimeRange (*range)(const int64_t* run);
  /// For accepted events whose offsets and positions fit 32 bits. Planes are `pitch` cells apart.
  void (*place)(const Binning& binning, uint32_t pitch, const EventColumns& run, PlacedRun& placed);
  /// Divides the sum of the `rows` by `span`, if float32 holds every sum exactly; else false.
  /// Rounding that quotient once is then the same as rounding it to float64 first.
  bool (*divide_small_sums)(std::span<const int32_t* const> rows, int64_t count, int64_t span,
                            float* quotients);
  /// Finishes voxels of a span below 2^24, and leaves their sums zero.
  void (*drain_voxels)(int32_t* sums, int64_t count, int32_t span, float* voxels);
  /// Finishes a whole piece of Rule::latest from the greatest keys of the `rows`.
  void (*finish_keys)(std::span<const int32_t* const> rows, uint32_t* bits);
  /// Copies around the caches. The thread calls `end_streams` before another reads the bytes.
  void (*stream)(void* destination, const void* source, int64_t bytes);
  void (*end_streams)();

  static RunKernels best();
};

}  // namespace isokern::detail
