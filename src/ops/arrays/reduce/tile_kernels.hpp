#pragma once

#include <cstdint>

#include "ops/arrays/tiles/operator_bits.hpp"
#include "ops/arrays/tiles/tile.hpp"

namespace isokern::detail::tiles {

/// The rows that a kernel for columns combines in registers.
inline constexpr int64_t kFanIn = 16;
inline constexpr int kFanInLevels = 4;
/// The longest tile of rows.
inline constexpr int64_t kLongestRow = 1 << 15;

/// The SIMD kernels that reduce tiles with one operator. Results are packed, strip after strip.
struct TileReduceKernels {
  OperatorBits bits;
  /// `is_far` says that the rows are long, and not in the cache.
  void (*rows)(const Tile& tile, uint64_t flip, bool is_far, void* totals) = nullptr;
  /// The same for sums in 64 bits, straight from the narrower integers of the input; else null.
  void (*widening_rows)(const Tile& tile, uint64_t flip, bool is_far, void* totals) = nullptr;
  /// Gives a row of totals, `pitch` after the last, for each kFanIn rows. It may work in place.
  void (*columns)(const Tile& tile, uint64_t flip, void* totals, int64_t pitch) = nullptr;

  /// Where each line first has the bits of its total.
  void (*find_in_rows)(const Tile& tile, const void* totals, int64_t* indices) = nullptr;
  void (*find_in_columns)(const Tile& tile, const void* totals, int64_t* indices) = nullptr;

  /// `columns` for sums of floats whose blocks start at another row in each lane. The tile is one strip of a
  /// multiple of kFanIn rows. A lane's first row is `phases[lane]` into its block, and each total is of the
  /// block that holds the first of kFanIn rows. `pending` has kFanInLevels rows, which lead from one tile to
  /// the next. All three are words of the dtype's size, in rows of padded lanes.
  void (*staggered_columns)(const Tile& tile, const void* phases, void* pending, void* totals) = nullptr;

  /// `dtype` may also be complex64, for sums. A target without vectors has no kernels for that.
  static TileReduceKernels best(DType dtype, Op op, DType input_dtype);
};

}  // namespace isokern::detail::tiles
