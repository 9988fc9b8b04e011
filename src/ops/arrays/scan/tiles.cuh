#pragma once

#include "ops/arrays/cuda/row_tree.cuh"
#include "ops/arrays/cuda/values.cuh"

// Scans of any layout in one launch and one pass over memory. A block keeps one tile while it learns the
// totals of the earlier ones from the tile state.
namespace isokern::detail {

inline constexpr int kScanRunBits = 4;
inline constexpr int kScanRun = 1 << kScanRunBits;

__device__ inline bool has_bit(unsigned bits, int j) { return (bits & 1U << j) != 0; }

struct TileScan {
  TileShape shape;
  TileMover input;
  TileMover output;
  TileMover heads;
  int64_t tiles_abreast;
  int64_t length;
  int64_t position;  ///< If it is not 0, a tile has one row.
  bool exclusive;
  RowTileState tile_state;  ///< Its units are tiles, counted from the start of the whole line.
};

/// What a scan has besides its elements.
template <class Op>
struct ScanStart {
  typename Op::Value initial;
  typename Op::Element first_output;    ///< Of an exclusive scan.
  typename Op::Element segment_output;  ///< Of an exclusive scan, at a head.
  const Carry<typename Op::Value>* carry;
};

/// A thread's run, and the prefix before it, as earlier blocks are applied from the latest back.
template <class Op, int Run = kScanRun>
struct RunPrefixes {
  using Value = typename Op::Value;

  Value values[Run];
  Value before;

  /// nest_within for each 2^`bits` values.
  template <int Half = 1>
  __device__ __forceinline__ void nest(const Op& op, int bits) {
    if (Half == 1 << bits) return;
    ISOKERN_UNROLL
    for (int j = Half; j < Run; ++j) {
      if ((j & Half) != 0) values[j] = op(values[(j & -Half) - 1], values[j]);
    }
    if constexpr (2 * Half < Run) nest<2 * Half>(op, bits);
  }

  // The built-in operators that are not nested give the same bits in any grouping, so they reach the values
  // once.
  __device__ __forceinline__ void apply(const Op& op, const Value& block) {
    before = op(block, before);
    if constexpr (Nested<Op>) prepend(op, block, values);
  }
  __device__ __forceinline__ void finish(const Op& op, const Value& initial) {
    apply(op, initial);
    if constexpr (!Nested<Op>) prepend(op, before, values);
  }
};

/// Applies the earlier runs of this row, and then the earlier tiles, level by level.
template <class Op, class Value = typename Op::Value>
__device__ __forceinline__ void apply_earlier(const Op& op, const TileScan& job, const Carry<Value>* carry,
                                              int64_t line, int64_t unit, RunPrefixes<Op>& run) {
  __shared__ RowTree<Value> tree;
  const RowTileState& tile_state = job.tile_state;
  const int bits = tile_state.bits;
  const int member = member_of_group(bits);
  const bool has_row = line < tile_state.rows;

  Value total = run.values[kScanRun - 1];
  int siblings = member;
  bool ends_unit = true;
  int64_t level_start = 0;
#pragma unroll 1
  for (int level = 0;; level_start += tile_state.units_at(level++), unit >>= bits) {
    total = tree.sweep_up(op, total, bits);
    // A post comes before any wait for its level, or the tiles would have to finish one by one.
    const int64_t place = level_start + unit - tile_state.first_at(level);
    if (ends_unit && has_row && member == 0 && unit < tile_state.last_at(level))
      tile_state.entry<Value>(place, line).post(total, tile_state.stamp);
#pragma unroll 1
    for (int rest = siblings; rest != 0; rest &= rest - 1) run.apply(op, tree.block_before(rest, bits));
    if (level == tile_state.levels) return;

    siblings = static_cast<int>(unit) & ((1 << bits) - 1);
    ends_unit &= siblings + 1 == 1 << bits;
    const int back = siblings - member;
    if (has_row && back > 0) {
      total = unit - back >= tile_state.first_at(level)
                  ? tile_state.entry<Value>(place - back, line).await(tile_state.stamp)
                  : carried_block(op, *carry, job.shape.slot_bits + level * bits, unit - back);
    }
  }
}

template <class Op>
constexpr int kScanBlocksPerSm =
    sizeof(typename Op::Value) == 4 ? 5 : (sizeof(typename Op::Value) == 8 ? 4 : 2);

template <class Op>
__global__ __launch_bounds__(kTileThreads,
                             kScanBlocksPerSm<Op>) void scan_rows(Op op, ScanStart<Op> start,
                                                                  const __grid_constant__ TileScan job) {
  using T = typename Op::Element;
  __shared__ T tile[tile_places(kScanRunBits)];

  const TileShape& shape = job.shape;
  const auto abreast = static_cast<unsigned>(job.tiles_abreast);
  const int64_t first_row = int64_t{blockIdx.x % abreast} << shape.row_bits;
  const int64_t unit = job.tile_state.first_unit + blockIdx.x / abreast;
  const int64_t first = (unit << shape.slot_bits) - job.position;
  const int end = fitting(job.length - first, shape.slot_bits);
  const TileContent content{first_row,
                            first,
                            fitting(job.tile_state.rows - first_row, shape.row_bits),
                            first < 0 ? static_cast<int>(-first) : 0,
                            end,
                            end};
  // A run holds several rows if they are short.
  const int run_start = static_cast<int>(threadIdx.x) << kScanRunBits;
  const int row = run_start >> shape.slot_bits;
  const int slot = run_start & ((1 << shape.slot_bits) - 1);
  const int place = shape.place(row, slot);

  // One bit for each slot of the run.
  unsigned firsts = job.position == 0 && first + slot == 0 ? 1 : 0;
  for (int bits = shape.slot_bits; bits < kScanRunBits; ++bits) firsts |= firsts << (1 << bits);
  unsigned heads = 0;
  if constexpr (kIsSegmented<Op>) {
    auto* flags = reinterpret_cast<char*>(tile);
    job.heads.load_bytes(shape, content, flags);
    __syncthreads();
    ISOKERN_UNROLL
    for (int j = 0; j < kScanRun; ++j) heads |= flags[place + j] != 0 ? 1U << j : 0;
    // The first element is never a head, so that the initial value reaches it.
    heads &= ~firsts;
    __syncthreads();
  }
  // Slots past the end hold anything, since they reach no prefix that is stored.
  job.input.load(shape, content, tile);
  __syncthreads();
#pragma unroll 1
  for (int j = 0; j < kScanRun && slot + j < content.begin; ++j) {
    const auto carried = carried_block(op, *start.carry, 0, job.position + first + slot + j);
    tile[place + j] = unmarked(carried);
    heads = (heads & ~(1U << j)) | static_cast<unsigned>(mark_of(carried)) << j;
  }

  RunPrefixes<Op> run;
  run.before = op.identity();
  ISOKERN_UNROLL
  for (int j = 0; j < kScanRun; ++j) run.values[j] = marked<Op>(tile[place + j], has_bit(heads, j));
  run.nest(op, shape.slot_bits);
  if (shape.slot_bits > kScanRunBits) apply_earlier(op, job, start.carry, first_row + row, unit, run);
  run.finish(op, start.initial);

  if (job.exclusive) {
    ISOKERN_UNROLL
    for (int j = 0; j < kScanRun; ++j) {
      const T before = has_bit(heads, j) ? start.segment_output
                                         : unmarked(j == 0 ? run.before : run.values[j == 0 ? 0 : j - 1]);
      tile[place + j] = has_bit(firsts, j) ? start.first_output : before;
    }
  } else {
    ISOKERN_UNROLL
    for (int j = 0; j < kScanRun; ++j) tile[place + j] = unmarked(run.values[j]);
  }
  __syncthreads();
  job.output.store(shape, content, tile);
}

}  // namespace isokern::detail
