#pragma once

#include "ops/arrays/cuda/tile.cuh"

// The order of a reduction follows the index, and in a transposed matrix the neighbours in memory are far
// apart in it. The stretch of a line from an element to its neighbour is a *fold*.
namespace isokern::detail {

/// Long folds are the rows of tiles, line after line. Each yields the totals of the groups that start in it,
/// which are blocks of the tree.
struct LineFolding {
  int64_t fold = 0;   ///< 0 if rows are not folds.
  int64_t folds = 0;  ///< Of all lines.
  Divider by_length;
  int overlap = 0;  ///< Of the tiles along a row: a group, or 0 if each row starts one.
};

/// Of short folds one row holds many. A thread loads a *piece* of one, and neighbouring threads load from
/// neighbouring folds and then rows.
class ShortFolds {
 public:
  ShortFolds() = default;
  /// For native elements. `all` is narrow, and walks along one line after another.
  ShortFolds(const ArrayOperands& operands, const Offsets& all, const TileShape& shape, int fold)
      : input_(operands.input),
        all_(all),
        length_(static_cast<uint32_t>(operands.along.count())),
        fold_(fold),
        folds_(std::min(static_cast<uint32_t>(ceil_div(1 << shape.slot_bits, fold)) + 1, length_ / fold)),
        turns_(static_cast<uint32_t>(ceil_div(fold, kPiece) * folds_) << shape.row_bits),
        by_fold_(fold),
        by_folds_(folds_) {}

  __device__ bool exist() const { return fold_ != 0; }

  /// As TileMover::load.
  template <class T>
  __device__ __forceinline__ void load(const TileShape& shape, const TileContent& content, T* tile) const {
    const auto* input = static_cast<const T*>(input_);
    const auto first = static_cast<uint32_t>(content.first);
    const uint32_t before_tile = first - by_fold_(first) * fold_;
#pragma unroll 1
    for (uint32_t turn = threadIdx.x; turn < turns_; turn += kTileThreads) {
      const uint32_t rest = by_folds_(turn);
      const int row = static_cast<int>(rest) & ((1 << shape.row_bits) - 1);
      const auto fold_start = static_cast<int>((turn - rest * folds_) * fold_ - before_tile);
      const int piece_start = fold_start + static_cast<int>(rest >> shape.row_bits) * kPiece;
      const int begin = ::max(piece_start, 0);
      const int end = ::min(::min(piece_start + kPiece, fold_start + static_cast<int>(fold_)), content.end);
      if (row >= content.rows || begin >= end) continue;
      uint32_t index = (static_cast<uint32_t>(content.line) + row) * length_ + first + begin;
      const auto copy_all = [&](auto next_offset) {
#pragma unroll 2
        for (int slot = begin; slot < end; ++slot)
          __pipeline_memcpy_async(tile + shape.place(row, slot), input + next_offset(), sizeof(T));
      };
      if (all_.is_even(index, end - begin - 1)) {
        const int64_t stride = all_.stride();
        copy_all([stride, offset = all_.narrow_at(index) - stride]() mutable { return offset += stride; });
      } else {
        copy_all([&] { return all_.narrow_at(index++); });
      }
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
  }

 private:
  static constexpr int kPiece = 16;

  const void* input_ = nullptr;
  Offsets all_;
  uint32_t length_ = 0;
  uint32_t fold_ = 0;
  uint32_t folds_ = 0;  ///< The most that a row touches.
  uint32_t turns_ = 0;
  Divider by_fold_;
  Divider by_folds_;
};

}  // namespace isokern::detail
