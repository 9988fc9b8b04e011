#pragma once

#include <cstdint>

#include "ops/arrays/scan/prefetcher.hpp"
#include "ops/arrays/tiles/operator_bits.hpp"
#include "ops/arrays/tiles/tile.hpp"

namespace isokern::detail::tiles {

/// What a kernel needs to continue the lines of a panel: rows of one word for each line, with each strip
/// padded. All but the mask hold keys; see VectorOperator. They are not read while `count` is 0.
struct PanelCarry {
  enum Row : uint8_t {
    kLastPrefix,  ///< For an exclusive scan.
    kRestarted,   ///< For a segmented scan, a mask of whether the line has had a head.
    /// The `totals` of a Carry for a nested scan, with the identity for those before a head. Any other scan
    /// is exact, and keeps one total.
    kTotals,
  };

  void* rows = nullptr;
  int64_t strip_pitch = 0;
  int64_t pitch = 0;
  int64_t count = 0;

  template <class T>
  T* of(int64_t strip, int64_t lane) const {
    return static_cast<T*>(rows) + strip * strip_pitch + lane;
  }
};

/// One call of a kernel. Its tiles are a block, or the end of the lines.
struct TileScan {
  Tile input;
  Tile heads;  ///< Words of 0 or 1.
  Tile output;
  PanelCarry carry;
  /// How many elements each stands for. It is 1 unless a tile of columns has just one row, of blocks' totals.
  int64_t weight = 1;
  /// Whether the carry will be needed again.
  bool continues = true;
  /// For rows: whether to write past the cache, and what to read next.
  bool streams = false;
  Prefetcher prefetcher{nullptr, 0};

  bool exclusive = false;
  uint64_t flip = 0;
  uint64_t initial = 0;
  uint64_t first_output = 0;    ///< Of an exclusive scan.
  uint64_t segment_output = 0;  ///< Of an exclusive scan, at a head.
};

/// The SIMD kernels that scan tiles with one operator.
struct TileScanKernels {
  OperatorBits bits;
  void (*rows)(const TileScan& scan) = nullptr;
  void (*columns)(const TileScan& scan) = nullptr;
  /// Of a line that `rows` is the quicker for.
  int64_t shortest_row_bytes = 0;

  static TileScanKernels best(DType dtype, Op op, bool segmented);
};

}  // namespace isokern::detail::tiles
