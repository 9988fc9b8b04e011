#pragma once

#include "ops/arrays/cuda/tile.cuh"

// The order of a reduction follows the index, and in a transposed matrix the neighbours in memory are far
// apart in it. The stretch of a line from an element to its neighbour is a *fold*.
namespace isokern::detail {

/// Long folds are the rows of tiles. Each yields the totals of the groups that start in it, which are blocks
/// of the tree.
struct LineFolding {
  int64_t fold = 0;  ///< 0 if rows are not folds.
  int64_t folds = 0;
  int64_t tiles_abreast = 0;  ///< Of one line.
  int overlap = 0;            ///< Of the tiles along a row: a group, or 0 if each row starts one.
};

/// Of short folds one row holds many, and neighbouring threads load from neighbouring ones.
class ShortFolds {
 public:
  ShortFolds() = default;
  /// For native elements, a narrow walk along the lines, and tiles of one row.
  ShortFolds(const ArrayOperands& operands, const TileShape& shape, int fold)
      : input_(operands.input),
        lines_(operands.lines, kInput),
        along_(operands.along, kInput),
        fold_(fold),
        folds_(static_cast<unsigned>(ceil_div(1 << shape.slot_bits, fold)) + 1),
        by_fold_(fold),
        by_folds_(folds_) {}

  __device__ bool exist() const { return fold_ != 0; }

  /// As TileMover::load.
  template <class T>
  __device__ __forceinline__ void load(const TileShape& shape, const TileContent& content, T* tile) const {
    const T* line = static_cast<const T*>(input_) + lines_.at(content.line);
    const auto first = static_cast<uint32_t>(content.first);
    const uint32_t before_tile = first - by_fold_(first) * fold_;
    const auto copy_all = [&](const auto& offset_of) {
#pragma unroll 2
      for (uint32_t turn = threadIdx.x; turn < folds_ * fold_; turn += kTileThreads) {
        const uint32_t within_fold = by_folds_(turn);
        const uint32_t slot = (turn - within_fold * folds_) * fold_ + within_fold - before_tile;
        if (slot < static_cast<uint32_t>(content.end))
          __pipeline_memcpy_async(tile + shape.place(0, static_cast<int>(slot)),
                                  line + offset_of(first + slot), sizeof(T));
      }
    };
    if (along_.jumps() == 1) {
      copy_all([&](uint32_t index) { return along_.narrow_at<1>(index); });
    } else {
      copy_all([&](uint32_t index) { return along_.narrow_at(index); });
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
  }

 private:
  const void* input_ = nullptr;
  Offsets lines_;
  Offsets along_;
  uint32_t fold_ = 0;
  uint32_t folds_ = 0;  ///< The most that a row touches.
  Divider by_fold_;
  Divider by_folds_;
};

}  // namespace isokern::detail
