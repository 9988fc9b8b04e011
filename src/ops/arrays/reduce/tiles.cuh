#pragma once

#include "ops/arrays/cuda/row_tree.cuh"
#include "ops/arrays/cuda/values.cuh"
#include "ops/arrays/reduce/folds.cuh"
#include "ops/arrays/reduce/narrow_runs.cuh"
#include "ops/arrays/tuning.hpp"

// Reductions of any layout in one launch. A block totals a few tiles, and the last block of each unit on the
// tile state totals the unit.
namespace isokern::detail {

/// A thread takes 128 bytes of a tile. With fewer, finding them would take longer than loading them.
ISOKERN_FUNCTION constexpr int reduced_run_bits(int64_t element_bytes) { return element_bytes == 4 ? 5 : 4; }

template <class Op>
inline constexpr int kReducedRunBits = reduced_run_bits(sizeof(typename Op::Element));
template <class Op>
inline constexpr int kReducedRun = 1 << kReducedRunBits<Op>;

/// Where totals go: their elements, their marks or both.
struct Totals {
  Offsets lines{};
  Elements elements{};
  int64_t* marks = nullptr;
};

struct TileReduction {
  TileShape shape;
  TileMover input;
  int64_t length;
  LineFolding folding{};
  ShortFolds short_folds{};
  NarrowRuns narrow_runs{};
  BlockCover cover{};  ///< If it has a largest block, its blocks stand for lines, and a tile has one row.
  int64_t tiles_abreast;
  int64_t units;   ///< The blocks along a row.
  int rounds = 1;  ///< The tiles that each of them takes; a power of two, up to a row's threads.
  int group_bits;  ///< Of the slots that are totalled together.
  RowTileState tile_state{};
  Totals totals{};
  int64_t position = 0;
  const uint8_t* heads = nullptr;
  const int64_t* indices = nullptr;  ///< Of the elements, packed, if those are totals themselves.
};

/// A block's way along its rows.
struct ReducedStretch {
  TileContent content{};
  int64_t left;  ///< The slots from this tile's first to the end of the rows.

  __device__ __forceinline__ ReducedStretch(const TileReduction& job, unsigned abreast, unsigned unit) {
    const TileShape& shape = job.shape;
    const LineFolding& folding = job.folding;
    if (folding.fold == 0) {
      const BlockCover::Block extent =
          job.cover.largest != 0 ? job.cover[abreast] : BlockCover::Block{0, job.length};
      const int64_t offset = int64_t{unit} * (job.rounds << shape.slot_bits);
      content.line = int64_t{abreast} << shape.row_bits;
      content.first = extent.offset + offset;
      content.rows = fitting(job.tile_state.rows - content.line, shape.row_bits);
      left = ::max(extent.size - offset, int64_t{0});
      content.end = content.last_end = fitting(left, shape.slot_bits);
      return;
    }
    const int64_t first_fold = int64_t{abreast} << shape.row_bits;
    const int64_t offset = int64_t{unit} * ((1 << shape.slot_bits) - folding.overlap);
    content.first = first_fold * folding.fold + offset;
    content.rows = fitting(folding.folds - first_fold, shape.row_bits);
    left = folding.fold - offset;
    content.end = fitting(left + folding.overlap, shape.slot_bits);
    content.last_end =
        first_fold + content.rows == folding.folds ? fitting(left, shape.slot_bits) : content.end;
  }

  /// Whether there is another tile.
  __device__ __forceinline__ bool advance(const TileShape& shape) {
    content.first += 1 << shape.slot_bits;
    left -= 1 << shape.slot_bits;
    content.end = content.last_end = fitting(left, shape.slot_bits);
    return left > 0;
  }
};

/// The total of the first 2^`bits` of N values, or of all.
template <int N, class Op, class At>
__device__ __forceinline__ typename Op::Value total_of_first(const Op& op, int bits, const At& at,
                                                             int first = 0) {
  if constexpr (N == 1) {
    return at(first);
  } else {
    const auto earlier = total_of_first<N / 2>(op, bits, at, first);
    if (N > 1 << bits) return earlier;
    return op(earlier, total_of_first<N / 2>(op, kReducedRunBits<Op>, at, first + N / 2));
  }
}

/// The total of the first `count` slots from `slot` on, up to a run's. They hold the indices from `first` on.
template <class Op>
__device__ __forceinline__ typename Op::Value run_total(const Op& op, const TileReduction& job,
                                                        const typename Op::Element* run, int slot, int count,
                                                        int64_t first) {
  typename Op::Element elements[kReducedRun<Op>];
  const auto fetch = [&](int gap) {
    ISOKERN_UNROLL
    for (int j = 0; j < kReducedRun<Op>; ++j)
      elements[j] = j < count ? (j < gap ? run : run + 1)[j] : unmarked(op.identity());
  };
  if (job.folding.overlap == 0) {
    fetch(kReducedRun<Op>);
  } else {
    fetch(kReducedRun<Op> - (slot & (kReducedRun<Op> - 1)));
  }
  auto total = total_of_first<kReducedRun<Op>>(op, kReducedRunBits<Op>, [&](int j) {
    if constexpr (kIsSegmented<Op>) {
      // The first element is never a head, so that the initial value reaches it.
      return marked<Op>(elements[j],
                        j < count && job.heads[first + j] != 0 && (j > 0 || job.position + first != 0));
    } else {
      return marked<Op>(elements[j], j);
    }
  });
  if constexpr (kLocates<Op>) total.index += first;
  return total;
}

template <class Op>
__device__ __forceinline__ void store_total(const TileReduction& job, int64_t line, int64_t group,
                                            const typename Op::Value& total) {
  const Totals& totals = job.totals;
  const int64_t offset = totals.lines.at(line) + group;
  if (!kHasMarks<Op> || totals.elements.exists())
    totals.elements.store({totals.elements.at(offset)}, 1, {unmarked(total)});
  if constexpr (kLocates<Op>) {
    totals.marks[offset] =
        job.indices != nullptr ? job.indices[line * job.length + total.index] : job.position + total.index;
  } else if constexpr (kHasMarks<Op>) {
    totals.marks[offset] = mark_of(total);
  }
}

/// For lines that are shorter than a run. Neighbouring threads take neighbouring lines, and store side by
/// side.
template <class Op>
__device__ __forceinline__ void total_short_rows(const Op& op, const TileReduction& job,
                                                 const TileContent& content,
                                                 const typename Op::Element* tile) {
#pragma unroll 1
  for (int row = static_cast<int>(threadIdx.x); row < content.rows; row += kTileThreads) {
    const auto* slots = tile + job.shape.place(row, 0);
    const auto at = [&](int j) {
      return marked<Op>(j < content.end ? slots[j] : unmarked(op.identity()), j);
    };
    store_total<Op>(job, content.line + row, 0,
                    total_of_first<kReducedRun<Op> / 2>(op, job.shape.slot_bits, at));
  }
}

/// Joins the totals of the blocks along a row. Returns whether this block has the result, which the last
/// does.
template <class Op, class Value>
__device__ __forceinline__ bool join_units(const Op& op, const RowTileState& tile_state, int64_t row,
                                           unsigned unit, Value& total) {
  const int member = member_of_group(tile_state.bits);
  const int last_member = (1 << tile_state.bits) - 1;
  auto last = static_cast<unsigned>(tile_state.last_unit);
  unsigned level_start = 0;
#pragma unroll 1
  for (; last != 0; level_start += last + 1, last >>= tile_state.bits, unit >>= tile_state.bits) {
    const int siblings = static_cast<int>(unit) & last_member;
    if (siblings != last_member && unit != last) {
      if (row < tile_state.rows && member == 0)
        tile_state.entry<Value>(level_start + unit, row).post(total, tile_state.stamp);
      return false;
    }
    if (member > siblings) total = op.identity();
    if (row < tile_state.rows && member < siblings)
      total = tile_state.entry<Value>(level_start + unit - siblings + member, row).await(tile_state.stamp);
    total = total_of_group(op, total, tile_state.bits);
  }
  return true;
}

template <class Op>
__device__ __forceinline__ void load_tile(const TileReduction& job, const TileContent& content,
                                          typename Op::Element* tile) {
  if constexpr (NarrowRuns::kServes<Op>) {
    if (job.narrow_runs.can_load(content))
      return job.narrow_runs.load<kReducedRun<Op>>(job.shape, content, tile);
  }
  if (!kIsSegmented<Op> && job.short_folds.exist()) return job.short_folds.load(job.shape, content, tile);
  job.input.load(job.shape, content, tile);
}

template <class Op>
__global__ __launch_bounds__(kTileThreads, tuning::reduce::kTileBlocksPerSm) void reduce_tiles(
    Op op, const __grid_constant__ TileReduction job) {
  __shared__ typename Op::Element tile[tile_places(kReducedRunBits<Op>)];

  const TileShape& shape = job.shape;
  const LineFolding& folding = job.folding;
  const auto abreast = static_cast<unsigned>(job.tiles_abreast);
  const unsigned unit = blockIdx.x / abreast;
  ReducedStretch stretch(job, blockIdx.x % abreast, unit);
  const TileContent& content = stretch.content;

  const int bits = job.group_bits - kReducedRunBits<Op>;
  int64_t line = 0;
  int64_t first = 0;
  bool has_group = false;
  auto total = op.identity();
#pragma unroll 1
  for (int round = 0;; ++round) {
    load_tile<Op>(job, content, tile);
    __syncthreads();
    if (bits < 0) {
      if constexpr (!kIsSegmented<Op>) total_short_rows(op, job, content, tile);
      return;
    }
    const int row = static_cast<int>(threadIdx.x) >> shape.thread_bits;
    int slot = member_of_group(shape.thread_bits) << kReducedRunBits<Op>;
    int end = content.end;
    line = content.line + row;
    first = content.first + slot;
    has_group = row < content.rows;
    if (folding.fold != 0) {
      has_group &= slot < (1 << shape.slot_bits) - folding.overlap;
      const int64_t row_start = content.first + row * folding.fold;
      line = static_cast<int64_t>(folding.by_length(static_cast<uint64_t>(row_start)));
      first = row_start - line * job.length;
      end = ::min(end, fitting(job.length - first, shape.slot_bits));
      first += slot;
      // Runs start where the line's do, and groups too.
      const int skew = (slot - static_cast<int>(first)) & ((1 << job.group_bits) - 1);
      slot += skew;
      first += skew;
      has_group &= slot - (member_of_group(bits) << kReducedRunBits<Op>) < stretch.left;
    }
    const auto of_run =
        run_total(op, job, tile + shape.place(row, slot), slot, has_group ? end - slot : 0, first);
    const auto of_tile = total_of_group(op, of_run, bits);
    if (job.rounds == 1 || member_of_group(bits) == round) total = of_tile;
    if (round + 1 == job.rounds || !stretch.advance(shape)) break;
    __syncthreads();
  }
  if (job.rounds > 1) total = total_of_group(op, total, bits);

  if (join_units(op, job.tile_state, line, unit, total) && has_group && member_of_group(bits) == 0)
    store_total<Op>(job, line, folding.fold != 0 ? first >> job.group_bits : 0, total);
}

}  // namespace isokern::detail
