#pragma once

#include <cstdint>

// What a group of threads on a GPU holds of a stage, and what that costs.
namespace isokern::detail {

/// The shared memory that a group needs for each of its threads.
inline constexpr int64_t kTileBytesPerThread = 144;
/// What in_shared.cl keeps beside the tile for each line. There are at most `group_threads` lines.
inline constexpr int64_t kLineTableBytes = 32;
/// The points that keep a thread busy, and the most that it can hold.
inline constexpr int64_t kThreadPoints = 16;

struct StageLimits {
  int64_t group_threads;
  /// A group may grow to as many threads as a multiprocessor runs, and gets their share of `most_bytes`.
  int64_t most_threads = group_threads;
  int64_t most_bytes = 0;
  bool merges_passes = false;
  bool has_clusters = false;
};

/// The lines of a stage in shared memory.
struct TileNeed {
  int64_t length;
  int64_t footprint;
  int64_t point_bytes;
  /// From line to line in memory if accesses run across them, else 0.
  int64_t across_bytes = 0;
  /// 2 if each line needs the one with its mirrors.
  int64_t sides = 1;
  /// The threads that each line needs to go on to a second transform, else 0.
  int64_t lanes = 0;
};

struct Tiling {
  int64_t threads = 0;  ///< 0 if the lines fit no group.
  int64_t lines = 0;
  double cost = 0;  ///< In trips through memory.
};

/// The bytes of a tile, in a group of so many threads.
int64_t tile_room(int64_t threads, const StageLimits& limits);

/// Of accesses to runs of so many bytes, in trips through memory.
double access_cost(int64_t bytes);

Tiling tiling_for(const TileNeed& need, const StageLimits& limits);

/// The same, unless there are too few `lines` to fill a GPU, so that the time is that of one group.
Tiling quickest_tiling(const TileNeed& need, int64_t lines, const StageLimits& limits);

/// From line to line in the tile.
int64_t line_pitch(const TileNeed& need, const Tiling& tiling, const StageLimits& limits);

/// The same for lines in registers, which are `whole` transforms or lie across memory.
Tiling register_tiling(int64_t length, int64_t point_bytes, bool whole, bool is_fused,
                       const StageLimits& limits);

/// What a stage in shared memory costs with so many passes.
double cost_in_shared(const TileNeed& need, int64_t passes, const StageLimits& limits);

}  // namespace isokern::detail
