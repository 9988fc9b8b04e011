#pragma once

#include "isokern/detail/cuda_warp.cuh"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/serial_engine.hpp"

// Scans on CUDA in one pass over memory, for any operator.
//
// A block of threads holds one tile in registers and posts its total on a board. Level k of the board
// holds the totals of aligned groups of 32^k tiles, each posted by the group's last tile. A tile needs
// at most 31 totals a level and no other tile's prefix, so nothing depends on timing. It waits only for
// tiles with lower block numbers, which CUDA starts first.
namespace isokern::detail {

struct ScanTuning {
  static constexpr int kWarps = 8;
  static constexpr int kBytesPerLane = 128;
  static constexpr int kBlocksPerSm = 4;
  static constexpr int kPrefetchTiles = 0;
};

/// A total on the board. Each word carries its own "posted" flag, so no fence is needed.
template <class Value>
struct Posting {
  static constexpr uint64_t kPosted = uint64_t{1} << 32;
  uint64_t flagged[Words<Value>::kCount];

  __device__ void post(const Value& total) volatile {
    const Words<Value> words = Words<Value>::of(total);
    ISOKERN_UNROLL
    for (int w = 0; w < words.kCount; ++w) flagged[w] = kPosted | words.word[w];
  }

  __device__ Value await() const volatile {
    Words<Value> words;
    for (uint64_t posted = 0; posted == 0;) {
      posted = kPosted;
      ISOKERN_UNROLL
      for (int w = 0; w < words.kCount; ++w) {
        const uint64_t seen = flagged[w];
        words.word[w] = static_cast<uint32_t>(seen);
        posted &= seen;
      }
    }
    return words.value();
  }
};

/// Stands in for block `index` of 2^`bits` elements from before this call: each total that the
/// Carry holds appears at its first block, and the identity at the rest.
template <class Op, class Value>
__device__ Value carried_block(const Op& op, const Carry<Value>& carry, int bits, int64_t index) {
  const int level = highest_bit(index ^ (carry.count >> bits));
  return (index & ((int64_t{1} << level) - 1)) == 0 ? carry.totals[bits + level] : op.identity();
}

template <class Value>
struct ScanBoard {
  int64_t lines;
  int64_t length;
  int64_t position;  ///< The elements that `carry` holds.
  const Carry<Value>* carry;
  Value initial;
  int tile_bits;
  int levels;
  int64_t tiles;            ///< Of one line.
  Posting<Value>* entries;  ///< Null if a line is one tile.

  ISOKERN_FUNCTION int64_t first_tile() const { return position >> tile_bits; }
  ISOKERN_FUNCTION int64_t level_start(int level) const {
    return level == 0 ? 0 : tiles + (level - 1) * (tiles / kWarpSize + 2);
  }

  __device__ volatile Posting<Value>& entry(int64_t line, int level, int64_t index) const {
    return entries[line * level_start(levels) + level_start(level) + index -
                   (first_tile() >> level * kWarpBits)];
  }

  /// The tree over the group of 32 that holds a tile at `level`, with `own` in the tile's place.
  template <class Op>
  __device__ Value group_tree(const Op& op, int64_t line, int64_t tile, int level, const Value& own) const {
    const int shift = level * kWarpBits;
    const int64_t own_index = tile >> shift;
    const int64_t index = (own_index & -kWarpSize) + lane_index();
    Value total = index == own_index ? own : op.identity();
    if (index < first_tile() >> shift) {
      total = carried_block(op, *carry, tile_bits + shift, index);
    } else if (index < own_index) {
      total = entry(line, level, index).await();
    }
    return warp_sweep_up(op, total);
  }

  /// Posts a tile's total and finds the prefixes at its two ends. One whole warp calls this.
  template <class Op>
  __device__ void look_back(const Op& op, int64_t line, int64_t tile, Value total, Value& before,
                            Value& after) const {
    // The tile ends a group at each level below `top`, and has to post before it waits for anything else.
    const int top = lowest_bit(~tile) / kWarpBits;
    for (int level = 0;; ++level) {
      if (entries != nullptr && lane_index() == 0) entry(line, level, tile >> level * kWarpBits).post(total);
      if (level == top) break;
      total = from_lane(group_tree(op, line, tile, level, total), kWarpSize - 1);
    }
    before = initial;
    for (int level = levels - 1; level >= 0; --level) {
      const int place = static_cast<int>(tile >> level * kWarpBits) & (kWarpSize - 1);
      const Value prefix = warp_sweep_down(op, group_tree(op, line, tile, level, total), before);
      before = from_lane(prefix, place);
      if (level == top) after = from_lane(prefix, place + 1);
    }
  }
};

/// Turns the totals of a tile's rows into the prefixes between the rows. One whole warp calls this.
template <int MostRows, class Op, class Value>
__device__ void scan_row_totals(const Op& op, const ScanBoard<Value>& board, int64_t line, int64_t tile,
                                int rows, Words<Value>* between_rows) {
  constexpr int kRun = static_cast<int>(ceil_div(MostRows, kWarpSize));
  const int first = lane_index() * kRun;
  Value run[kRun];
  ISOKERN_UNROLL
  for (int j = 0; j < kRun; ++j) run[j] = first + j < rows ? between_rows[first + j].value() : op.identity();
  row_sweep_up(op, run);
  Value before;
  Value after;
  board.look_back(op, line, tile, from_lane(run[kRun - 1], kWarpSize - 1), before, after);
  Value prefixes[kRun + 1];
  row_sweep_down(op, run, before, after, prefixes);
  ISOKERN_UNROLL
  for (int j = 0; j < kRun; ++j) {
    if (first + j < rows) between_rows[first + j] = Words<Value>::of(prefixes[j]);
  }
  if (lane_index() == 0) between_rows[rows] = Words<Value>::of(after);
}

template <class Tuning, class Op, class Batch>
__global__ __launch_bounds__(Tuning::kWarps* kWarpSize,
                             Tuning::kBlocksPerSm) void scan_tiles(Op op, Batch batch,
                                                                   ScanBoard<typename Op::Value> board) {
  using Value = typename Op::Value;
  using Line = decltype(batch.line(0));
  using Rows = WarpRows<Op, Line, Tuning::kBytesPerLane>;
  __shared__ Words<Value> between_rows[Tuning::kWarps * Rows::kRows + 1];

  // Lines take turns, so that neighbouring columns share the sectors that they read.
  const unsigned line_index = blockIdx.x % static_cast<unsigned>(board.lines);
  const int64_t tile = board.first_tile() + blockIdx.x / static_cast<unsigned>(board.lines);
  const Line line = batch.line(line_index);
  const int64_t first = (tile << board.tile_bits) - board.position + warp_index() * Rows::kSize;
  Words<Value>* own_rows = between_rows + warp_index() * Rows::kRows;

  Rows rows;
  rows.load(op, line, first, board.length);
  if constexpr (PackedLine<Line> && Tuning::kPrefetchTiles > 0) {
    const int64_t ahead = first + (int64_t{Tuning::kPrefetchTiles} << board.tile_bits);
    if (board.lines == 1 && Rows::is_packed(line, ahead, board.length)) line.prefetch(ahead, Rows::kSize);
  }
  if (first < 0) {
    ISOKERN_UNROLL
    for (int row = 0; row < Rows::kRows; ++row) {
      ISOKERN_UNROLL
      for (int j = 0; j < Rows::kRun; ++j) {
        const int64_t i = Rows::index(first, row) + j;
        if (i < 0) rows.runs[row][j] = carried_block(op, *board.carry, 0, board.position + i);
      }
    }
  }
  ISOKERN_UNROLL
  for (int row = 0; row < Rows::kRows; ++row) {
    row_sweep_up(op, rows.runs[row]);
    if (lane_index() == kWarpSize - 1) own_rows[row] = Words<Value>::of(rows.runs[row][Rows::kRun - 1]);
  }
  __syncthreads();
  if (warp_index() == 0) {
    scan_row_totals<Tuning::kWarps * Rows::kRows>(op, board, line_index, tile, warp_count() * Rows::kRows,
                                                  between_rows);
  }
  __syncthreads();

  const auto store_rows = [&](const auto& store_run) {
    ISOKERN_UNROLL
    for (int row = 0; row < Rows::kRows; ++row) {
      Value prefixes[Rows::kRun + 1];
      row_sweep_down(op, rows.runs[row], own_rows[row].value(), own_rows[row + 1].value(), prefixes);
      store_run(Rows::index(first, row), prefixes);
    }
  };
  if constexpr (PackedLine<Line>) {
    if (Rows::is_packed(line, first, board.length)) {
      return store_rows(
          [&](int64_t i, const Value(&prefixes)[Rows::kRun + 1]) { line.store_run(i, prefixes); });
    }
  }
  store_rows([&](int64_t i, const Value(&prefixes)[Rows::kRun + 1]) {
    ISOKERN_UNROLL
    for (int j = 0; j < Rows::kRun; ++j) {
      if (Rows::is_within(i + j, board.length)) line.store(i + j, prefixes[j], prefixes[j + 1]);
    }
  });
}

template <class Op, class Batch>
__global__ void scan_lines(Op op, Batch batch, BatchShape shape, typename Op::Value initial) {
  const int64_t index = global_thread();
  if (index >= shape.lines()) return;
  Carry<typename Op::Value> carry;
  Cursor<Op> cursor(op, initial, carry);
  scan_serially(op, batch.line(index), 0, shape.length, cursor);
}

/// Scans each line of a batch; no extent is 0. A single line may go on from a Carry on the GPU that
/// holds `position` elements, which is left as it is: see cuda_advance.
template <class Tuning = ScanTuning, class Op, class Batch, class Value = typename Op::Value>
void cuda_scan(const CudaScope& scope, const Op& op, const Batch& batch, const BatchShape& shape,
               const Value& initial, int64_t position = 0, const Carry<Value>* carry = nullptr) {
  if (position == 0 && suits_thread_per_line(shape)) {
    constexpr int kThreads = 64;
    return launch(scope, scan_lines<Op, Batch>, {ceil_div(shape.lines(), kThreads), kThreads}, op, batch,
                  shape, initial);
  }
  constexpr int kWarpSpan = WarpRows<Op, decltype(batch.line(0)), Tuning::kBytesPerLane>::kSize;
  const int warps = warps_for(shape.length, kWarpSpan, Tuning::kWarps);
  ScanBoard<Value> board{
      shape.lines(), shape.length, position, carry, initial, lowest_bit(warps * kWarpSpan), 0, 0, nullptr};
  const int64_t last_tile = (position + shape.length - 1) >> board.tile_bits;
  board.levels = highest_bit(last_tile + 1) / kWarpBits + 1;
  board.tiles = last_tile - board.first_tile() + 1;

  const int64_t entries = board.lines * board.level_start(board.levels);
  const auto memory = board.tiles > 1 ? scratch<Posting<Value>>(scope.device(), entries) : nullptr;
  if (memory) {
    check_cuda(cudaMemsetAsync(memory.get(), 0, entries * sizeof(Posting<Value>), scope.stream()),
               "clear memory");
  }
  board.entries = memory.get();
  launch(scope, scan_tiles<Tuning, Op, Batch>, {board.lines * board.tiles, warps * kWarpSize}, op, batch,
         board);
}

}  // namespace isokern::detail
