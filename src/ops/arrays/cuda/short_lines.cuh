#pragma once

#include "ops/arrays/cuda/tile.cuh"
#include "ops/arrays/tuning.hpp"

// A thread may take a short line alone, a *chunk* at a time in its registers. That costs far fewer
// instructions than a tile does, but memory keeps up only where many lines lie side by side.
namespace isokern::detail {

inline constexpr int kChunk = 16;
inline constexpr int kChunkLevels = 4;
/// Lines that would leave most of a chunk empty take smaller ones.
inline constexpr int kSmallChunk = 4;

/// Whether the lines are best left to a thread each, as far as one array goes.
inline bool has_short_lines(const CudaScope& scope, const ArrayOperands& operands, DType dtype,
                            WalkSide side) {
  const int64_t length = operands.along.count();
  const int64_t lines = operands.lines.count();
  if (!is_native(dtype, operands.dtype) || operands.along.rank > 1 || operands.position != 0 ||
      length > kChunk << kChunkLevels)
    return false;
  if (lines < tuning::lines::kFewestLinesPerSmAndElement * scope.multiprocessors() * length ||
      (length <= 2 && lines > tuning::lines::kMostPairs))
    return false;
  const Walk::Axis& across = operands.lines.axes[0];
  return (across.*side == 1 && across.extent >= kWarpSize) ||
         (side == kInput && length * itemsize(dtype) <= tuning::lines::kMostCachedLineBytes);
}

/// One array of such lines.
template <class T>
struct ShortLines {
  T* data;
  Offsets lines;
  int64_t stride;

  ShortLines(T* elements, const ArrayOperands& operands, WalkSide side)
      : data(elements), lines(operands.lines, side), stride(operands.along.axes[0].*side) {}

  __device__ T* start_of(int64_t line) const { return data + lines.at(line); }
};

/// A Carry of whole chunks, whose totals stay in registers.
template <class Value>
class EarlierChunks {
 public:
  template <class Op>
  __device__ __forceinline__ void push(const Op& op, Value total) {
    const int merged = lowest_bit(~count_++);
    ISOKERN_UNROLL
    for (int level = 0; level < kChunkLevels; ++level) {
      if (level < merged) total = op(totals_[level], total);
      totals_[level] = level <= merged ? total : totals_[level];
    }
  }

  /// Calls `visit` with the total of each block, from the latest back.
  template <class Visit>
  __device__ __forceinline__ void for_each(const Visit& visit) const {
    ISOKERN_UNROLL
    for (int level = 0; level < kChunkLevels; ++level) {
      if ((count_ >> level & 1) != 0) visit(totals_[level]);
    }
  }

 private:
  Value totals_[kChunkLevels] = {};
  int count_ = 0;
};

}  // namespace isokern::detail
