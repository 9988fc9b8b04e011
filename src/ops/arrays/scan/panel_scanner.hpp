#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/arrays/scan/tile_kernels.hpp"
#include "ops/arrays/tiles/transfer.hpp"

namespace isokern::detail::tiles {

using Block = BlockCover::Block;

/// A line's tiles. A line that a later call continues must end with whole blocks.
class LineBlocks {
 public:
  LineBlocks(const ArrayOperands& operands, int64_t largest)
      : length_(operands.along.count()),
        cover_{operands.position,
               operands.state != nullptr ? operands.position + length_ : ceil_div(length_, largest) * largest,
               largest},
        count_(cover_.count()) {}

  int64_t count() const { return count_; }

  /// Empty past the end.
  Block operator[](int64_t index) const {
    if (index >= count_) return {};
    const Block block = cover_[index];
    return {block.offset, std::min(block.size, length_ - block.offset)};
  }

 private:
  int64_t length_;
  BlockCover cover_;
  int64_t count_;
};

/// For a line that is_short_row(), has no heads, and has a packed output of the working dtype. Cutting tiles
/// would take longer than the work.
void scan_short_row(const ArrayOperands& operands);

/// One thread's scan of a panel, block after block. It may skip the blocks whose totals it is told.
///
/// A *summary* of a block is a word for each line's total, followed by one for whether the line has a head in
/// it.
class PanelScanner {
 public:
  PanelScanner(const ArrayOperands& operands, Layout layout);

  /// Goes to the start of a panel. `state`, if not null, is the Carry that its one line continues.
  void begin(const Panel& panel, const void* state);

  /// Copies how far this has come into `memory`, for others to `join` at.
  PanelCarry snapshot(Buffer& memory) const;
  void join(const Panel& panel, const PanelCarry& carry);

  void load(Block block);
  /// These two work on the block that was loaded last. `upcoming` is for prefetching, and may be empty.
  void summarise(void* summary);
  void scan(Block upcoming);

  void skip(const void* summary, int64_t size);

  /// Writes the Carry of the panel's one line.
  void save(void* state) const;

 private:
  int64_t carry_bytes() const;
  void resume(const void* state);
  Prefetcher prefetcher_for(Block upcoming) const;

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
