#pragma once

#include "isokern/detail/cuda_board.cuh"
#include "isokern/detail/cuda_columns.cuh"
#include "isokern/detail/memory.hpp"

// Scans on CUDA in one pass over memory, for any operator. A block of threads keeps one tile on the
// chip while it learns the totals of the earlier tiles from the board.
namespace isokern::detail {

/// The more of the input that waits on the chip, the better the board's latency is hidden. So a warp
/// fills its registers several times, and parks all but the last round in shared memory.
struct ScanTuning {
  static constexpr int kWarps = 8;
  static constexpr int kBytesPerLane = 64;
  static constexpr int kRounds = 4;
  static constexpr int kBlocksPerSm = 4;
  static constexpr int kParkedBytes = (kRounds - 1) * kWarps * kWarpSize * kBytesPerLane;
};

template <class Value>
struct ScanLaunch {
  unsigned lines;
  int rounds;
  int64_t length;
  int64_t position;  ///< The elements that the board's Carry holds.
  Value initial;
  ScanBoard<Value> board;
};

/// Turns the totals of a tile's rows into the prefixes between the rows. The whole block calls this.
template <int MostRows, class Op, class Value>
__device__ __forceinline__ void scan_row_totals(const Op& op, const ScanLaunch<Value>& scan, unsigned line,
                                                int64_t tile, int rows, Words<Value>* between_rows) {
  constexpr int kRun = static_cast<int>(ceil_div(MostRows, kWarpSize));
  __shared__ EarlierTiles<Value> earlier;
  const ScanBoard<Value>& board = scan.board;
  const int first = lane_index() * kRun;
  const int ended = board.levels_ended_by(tile);
  Value run[kRun];
  Value total{};
  if (warp_index() == 0) {
    ISOKERN_UNROLL
    for (int j = 0; j < kRun; ++j)
      run[j] = first + j < rows ? between_rows[first + j].value() : op.identity();
    row_sweep_up(op, run);
    total = from_lane(run[kRun - 1], kWarpSize - 1);
    // Posts come before any wait for a higher level, or the groups would have to finish one by one.
    for (int level = 0;; ++level) {
      board.post(line, tile, level, total);
      if (level == ended) break;
      board.gather(op, line, tile, level, earlier);
      total = earlier.extend(op, total, level * kWarpBits, (level + 1) * kWarpBits);
    }
  }
  for (int level = ended + warp_count() - 1 - warp_index(); level < board.levels; level += warp_count()) {
    board.gather(op, line, tile, level, earlier);
  }
  __syncthreads();
  if (warp_index() != 0) return;

  const int64_t shared_bits = tile & (tile + 1);
  const Value common = earlier.apply(op, scan.initial, shared_bits);
  const Value after = op(common, earlier.extend(op, total, ended * kWarpBits, lowest_bit(~tile)));
  Value prefixes[kRun + 1];
  row_sweep_down(op, run, earlier.apply(op, common, tile - shared_bits), after, prefixes);
  ISOKERN_UNROLL
  for (int j = 0; j < kRun; ++j) {
    if (first + j < rows) between_rows[first + j] = Words<Value>::of(prefixes[j]);
  }
  if (lane_index() == 0) between_rows[rows] = Words<Value>::of(after);
}

/// Loads a warp's rows from `first` on, turns each into its tree, and writes their totals.
template <class Rows, class Op, class Line, class Value>
__device__ __forceinline__ void sweep_rows_up(const Op& op, const Line& line, const ScanLaunch<Value>& scan,
                                              int64_t first, Rows& rows, Words<Value>* totals) {
  rows.load(op, line, first, scan.length);
  if (first < 0) {
    ISOKERN_UNROLL
    for (int row = 0; row < Rows::kRows; ++row) {
      ISOKERN_UNROLL
      for (int j = 0; j < Rows::kRun; ++j) {
        const int64_t i = Rows::index(first, row) + j;
        if (i < 0) rows.runs[row][j] = carried_block(op, *scan.board.carry, 0, scan.position + i);
      }
    }
  }
  ISOKERN_UNROLL
  for (int row = 0; row < Rows::kRows; ++row) {
    row_sweep_up(op, rows.runs[row]);
    if (lane_index() == kWarpSize - 1) totals[row] = Words<Value>::of(rows.runs[row][Rows::kRun - 1]);
  }
}

/// Stores the prefixes within a warp's rows, given those between them.
template <class Rows, class Op, class Line, class Value>
__device__ __forceinline__ void sweep_rows_down(const Op& op, const Line& line, int64_t first, int64_t end,
                                                const Rows& rows, const Words<Value>* between) {
  using Prefixes = Value[Rows::kRun + 1];
  const auto store_rows = [&](const auto& store_run) {
    ISOKERN_UNROLL
    for (int row = 0; row < Rows::kRows; ++row) {
      Prefixes prefixes;
      row_sweep_down(op, rows.runs[row], between[row].value(), between[row + 1].value(), prefixes);
      store_run(Rows::index(first, 0) + row * Rows::kRowSize, prefixes);
    }
  };
  if constexpr (PackedLine<Line>) {
    if (Rows::is_packed(line, first, end)) {
      return store_rows([&](int64_t i, const Prefixes& prefixes) { line.store_run(i, prefixes); });
    }
  }
  store_rows([&](int64_t i, const Prefixes& prefixes) {
    ISOKERN_UNROLL
    for (int j = 0; j < Rows::kRun; ++j) {
      if (Rows::is_within(i + j, end)) line.store(i + j, prefixes[j], prefixes[j + 1]);
    }
  });
}

/// A thread's registers in shared memory, 16 bytes at a time and interleaved with the other threads'.
template <class Rows>
struct Parking {
  static constexpr int kPieces = static_cast<int>(ceil_div(sizeof(Rows), sizeof(uint4)));

  __device__ static uint4& piece(int round, int k) {
    extern __shared__ uint4 parked[];
    return parked[((warp_index() + round * warp_count()) * kPieces + k) * kWarpSize + lane_index()];
  }

  __device__ __forceinline__ static void park(int round, const Rows& rows) {
    uint4 pieces[kPieces] = {};
    memcpy(pieces, &rows, sizeof(Rows));
    ISOKERN_UNROLL
    for (int k = 0; k < kPieces; ++k) piece(round, k) = pieces[k];
  }

  __device__ __forceinline__ static void fetch(int round, Rows& rows) {
    uint4 pieces[kPieces];
    ISOKERN_UNROLL
    for (int k = 0; k < kPieces; ++k) pieces[k] = piece(round, k);
    memcpy(&rows, pieces, sizeof(Rows));
  }
};

template <class Op, class Batch>
__global__ __launch_bounds__(ScanTuning::kWarps* kWarpSize,
                             ScanTuning::kBlocksPerSm) void scan_tiles(Op op, Batch batch,
                                                                       ScanLaunch<typename Op::Value> scan) {
  using Value = typename Op::Value;
  using Rows = WarpRows<Op, decltype(batch.line(0)), ScanTuning::kBytesPerLane>;
  constexpr int kMostRows = ScanTuning::kWarps * ScanTuning::kRounds * Rows::kRows;
  static_assert(sizeof(Value) <= 496, "under nvcc a scan's Value has at most 496 bytes, for shared memory");
  __shared__ Words<Value> between_rows[kMostRows + 1];

  // Lines take turns, so that neighbouring columns share the sectors that they read.
  const unsigned line_index = blockIdx.x % scan.lines;
  const int64_t tile = scan.board.first_tile + blockIdx.x / scan.lines;
  const auto line = batch.line(line_index);
  const auto share = [&](int round) { return round * warp_count() + warp_index(); };
  const auto first = [&](int round) {
    return (tile << scan.board.tile_bits) - scan.position + share(round) * Rows::kSize;
  };

  Rows rows;
#pragma unroll 1
  for (int round = 0;; ++round) {
    sweep_rows_up(op, line, scan, first(round), rows, between_rows + share(round) * Rows::kRows);
    if (round == scan.rounds - 1) break;
    Parking<Rows>::park(round, rows);
  }
  __syncthreads();
  scan_row_totals<kMostRows>(op, scan, line_index, tile, scan.rounds * warp_count() * Rows::kRows,
                             between_rows);
  __syncthreads();
#pragma unroll 1
  for (int round = scan.rounds - 1;; --round) {
    sweep_rows_down(op, line, first(round), scan.length, rows, between_rows + share(round) * Rows::kRows);
    if (round == 0) break;
    Parking<Rows>::fetch(round - 1, rows);
  }
}

/// Scans each line of a batch; no extent is 0. A single line may go on from a Carry on the GPU that
/// holds `position` elements, which is left as it is: see cuda_advance.
template <class Op, class Batch, class Value = typename Op::Value>
void cuda_scan(const CudaScope& scope, const Op& op, const Batch& batch, const BatchShape& shape,
               const Value& initial, int64_t position = 0, const Carry<Value>* carry = nullptr) {
  if (position == 0 && suits_columns(shape)) return scan_columns(scope, op, batch, shape, initial);

  using Rows = WarpRows<Op, decltype(batch.line(0)), ScanTuning::kBytesPerLane>;
  const int warps = warps_for(shape.length, Rows::kSize, ScanTuning::kWarps);
  // Larger tiles pay only once there are more than enough to fill the GPU.
  const int64_t small_tiles = ceil_div(shape.length, warps * Rows::kSize);
  const bool parks = small_tiles > 1 &&
                     small_tiles * shape.lines() > scope.multiprocessors() * ScanTuning::kBlocksPerSm &&
                     sizeof(Rows) <= ScanTuning::kBytesPerLane;
  const int rounds = parks ? ScanTuning::kRounds : 1;
  const int tile_bits = lowest_bit(rounds * warps * Rows::kSize);
  const int64_t last_tile = (position + shape.length - 1) >> tile_bits;
  const int64_t tiles = last_tile - (position >> tile_bits) + 1;
  ScanBoard<Value> board{carry,
                         position >> tile_bits,
                         tile_bits,
                         highest_bit(last_tile + 1) / kWarpBits + 1,
                         static_cast<unsigned>(tiles),
                         nullptr};

  const int64_t entries = shape.lines() * board.level_start(board.levels);
  const auto memory = tiles > 1 ? scratch<Posting<Value>>(scope.device(), entries) : nullptr;
  if (memory) {
    check_cuda(cudaMemsetAsync(memory.get(), 0, entries * sizeof(Posting<Value>), scope.stream()),
               "clear memory");
  }
  board.entries = memory.get();
  const int threads = warps * kWarpSize;
  const int parked_bytes = (rounds - 1) * threads * Parking<Rows>::kPieces * static_cast<int>(sizeof(uint4));
  if (parks) {
    check_cuda(cudaFuncSetAttribute(scan_tiles<Op, Batch>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    ScanTuning::kParkedBytes),
               "reserve shared memory");
  }
  launch(scope, scan_tiles<Op, Batch>, {shape.lines() * tiles, threads, parked_bytes}, op, batch,
         ScanLaunch<Value>{static_cast<unsigned>(shape.lines()), rounds, shape.length, position, initial,
                           board});
}

}  // namespace isokern::detail
