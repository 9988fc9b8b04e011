#pragma once

#include <cstdint>

#include "ops/arrays/scan/tile_kernels.hpp"
#include "ops/arrays/tiles/transfer.hpp"

namespace isokern::detail::tiles {

using Block = BlockCover::Block;

/// One thread's scan of a panel, block after block. It may skip the blocks whose totals it is told.
///
/// A *summary* of a block is a word for each line's total, followed by one for whether the line has a head in
/// it.
class PanelScanner {
 public:
  PanelScanner(const ArrayOperands& operands, Layout layout);

  /// Goes to the start of a panel. `state`, if not null, is the Carry that its one line continues.
  void begin(const Panel& panel, const void* state);

  void load(Block block);
  /// These two work on the block that was loaded last. `upcoming` is for prefetching, and may be empty.
  void summarise(void* summary);
  void scan(Block upcoming);

  void skip(const void* summary, int64_t size);

  /// Writes the Carry of the panel's one line.
  void save(void* state) const;

 private:
  void resume(const void* state);
  void plan_prefetches(TileScan& scan, Block upcoming) const;

  const ArrayOperands& operands_;
  Layout layout_;
  int64_t size_;
  int64_t bytes_;
  TileScanKernels kernels_;
  TileReader reader_;
  TileReader heads_reader_;
  TileWriter writer_;
  Buffer carry_;
  Buffer masked_;
  Buffer scratch_;
  Panel panel_{};
  Block block_{};
  TileScan scan_;
};

}  // namespace isokern::detail::tiles
