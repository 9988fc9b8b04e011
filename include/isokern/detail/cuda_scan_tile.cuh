#pragma once

#include "isokern/detail/cuda_tile_state.cuh"

#pragma GCC visibility push(default)

// The arithmetic of one tile of a scan on CUDA, in both orders of tree.hpp. A *share* is the rows that a warp
// holds at one time.
namespace isokern::detail {

template <class Value>
struct ScanLaunch {
  unsigned lines;
  int rounds;
  int64_t length;
  int64_t position;  ///< The elements that the tile state's Carry holds.
  Value initial;
  ScanTileState<Value> tile_state;
};

/// Loads a warp's rows from `first` on. Before the line's start, the Carry stands in.
template <class Rows, class Op, class Line, class Value>
__device__ __forceinline__ void load_share(const Op& op, const Line& line, const ScanLaunch<Value>& scan,
                                           int64_t first, Rows& rows) {
  rows.load(op, line, first, scan.length);
  if (first >= 0) return;
  ISOKERN_UNROLL
  for (int row = 0; row < Rows::kRows; ++row) {
    ISOKERN_UNROLL
    for (int j = 0; j < Rows::kRun; ++j) {
      const int64_t i = Rows::index(first, row) + j;
      if (i < 0) rows.runs[row][j] = carried_block(op, *scan.tile_state.carry, 0, scan.position + i);
    }
  }
}

/// Stores a warp's rows. `find(row, prefixes)` gives the prefixes around each element of this lane's run.
template <class Rows, class Line, class Find>
__device__ __forceinline__ void store_share(const Line& line, int64_t first, int64_t end, const Find& find) {
  using Prefixes = typename Rows::Value[Rows::kRun + 1];
  const auto store_rows = [&](const auto& store_run) {
    ISOKERN_UNROLL
    for (int row = 0; row < Rows::kRows; ++row) {
      Prefixes prefixes;
      find(row, prefixes);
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

/// What a tile keeps in shared memory, and its three steps. Each warp calls `take` for each of its shares.
/// After a barrier the whole block calls `join`, and then each warp calls `store` with the rows that `take`
/// left.
template <class Op, class Rows, int MostShares>
struct ScanTile {
  using Value = typename Op::Value;
  static constexpr int kMostRows = MostShares * Rows::kRows;

  EarlierTiles<Value> earlier;
  Words<Value> between_rows[kMostRows + 1];  ///< The totals of the rows, and then the prefixes between them.

  __device__ __forceinline__ void take(const Op& op, int share, Rows& rows) {
    ISOKERN_UNROLL
    for (int row = 0; row < Rows::kRows; ++row) {
      row_sweep_up(op, rows.runs[row]);
      if (lane_index() == kWarpSize - 1)
        between_rows[share * Rows::kRows + row] = Words<Value>::of(rows.runs[row][Rows::kRun - 1]);
    }
  }

  __device__ __forceinline__ void join(const Op& op, const ScanLaunch<Value>& scan, unsigned line,
                                       int64_t tile, int shares) {
    constexpr int kRun = static_cast<int>(ceil_div(kMostRows, kWarpSize));
    const int rows = shares * Rows::kRows;
    const int first = lane_index() * kRun;
    Value run[kRun];
    Value total{};
    if (warp_index() == 0) {
      ISOKERN_UNROLL
      for (int j = 0; j < kRun; ++j)
        run[j] = first + j < rows ? between_rows[first + j].value() : op.identity();
      row_sweep_up(op, run);
      total = from_lane(run[kRun - 1], kWarpSize - 1);
    }
    total = scan.tile_state.exchange(op, line, tile, total, earlier);
    if (warp_index() == 0) {
      const int64_t shared_bits = tile & (tile + 1);
      const int ended_bits = scan.tile_state.levels_ended_by(tile) * kWarpBits;
      const Value common = earlier.apply(op, scan.initial, shared_bits);
      const Value after = op(common, earlier.extend(op, total, ended_bits, lowest_bit(~tile)));
      Value prefixes[kRun + 1];
      row_sweep_down(op, run, earlier.apply(op, common, tile - shared_bits), after, prefixes);
      ISOKERN_UNROLL
      for (int j = 0; j < kRun; ++j) {
        if (first + j < rows) between_rows[first + j] = Words<Value>::of(prefixes[j]);
      }
      if (lane_index() == 0) between_rows[rows] = Words<Value>::of(after);
    }
    __syncthreads();
  }

  template <class Line>
  __device__ __forceinline__ void store(const Op& op, const Line& line, const ScanLaunch<Value>& scan,
                                        int64_t /*tile*/, int share, int64_t first, Rows& rows) const {
    const Words<Value>* between = between_rows + share * Rows::kRows;
    store_share<Rows>(line, first, scan.length, [&](int row, Value(&prefixes)[Rows::kRun + 1]) {
      row_sweep_down(op, rows.runs[row], between[row].value(), between[row + 1].value(), prefixes);
    });
  }
};

template <Nested Op, class Rows, int MostShares>
struct ScanTile<Op, Rows, MostShares> {
  using Value = typename Op::Value;
  static constexpr int kLast = Rows::kRun - 1;
  static_assert(MostShares <= kWarpSize);

  EarlierTiles<Value> earlier;
  Words<Value> nodes[kWarpSize];  ///< The totals of the shares, and then their tree.

  __device__ __forceinline__ void take(const Op& op, int share, Rows& rows) {
    ISOKERN_UNROLL
    for (auto& run : rows.runs) row_nest(op, run);
    ISOKERN_UNROLL
    for (int half = 1; half < Rows::kRows; half *= 2) {
      ISOKERN_UNROLL
      for (int right = half; right < Rows::kRows; right += 2 * half) {
        const Value left = from_lane(rows.runs[right - 1][kLast], kWarpSize - 1);
        ISOKERN_UNROLL
        for (int row = right; row < right + half; ++row) prepend(op, left, rows.runs[row]);
      }
    }
    if (lane_index() == kWarpSize - 1) nodes[share] = Words<Value>::of(rows.runs[Rows::kRows - 1][kLast]);
  }

  __device__ __forceinline__ void join(const Op& op, const ScanLaunch<Value>& scan, unsigned line,
                                       int64_t tile, int shares) {
    Value total{};
    if (warp_index() == 0) {
      const int lane = lane_index();
      const Value node = warp_sweep_up(op, lane < shares ? nodes[lane].value() : op.identity());
      nodes[lane] = Words<Value>::of(node);
      total = from_lane(node, kWarpSize - 1);
    }
    scan.tile_state.exchange(op, line, tile, total, earlier);
  }

  template <class Line>
  __device__ __forceinline__ void store(const Op& op, const Line& line, const ScanLaunch<Value>& scan,
                                        int64_t tile, int share, int64_t first, Rows& rows) const {
    Value before = op.identity();
    const auto prepend_to_all = [&](const Value block) {
      before = op(block, before);
      ISOKERN_UNROLL
      for (auto& run : rows.runs) prepend(op, block, run);
    };
#pragma unroll 1
    for (int rest = share; rest != 0; rest &= rest - 1) prepend_to_all(nodes[rest - 1].value());
#pragma unroll 1
    for (int64_t rest = tile; rest != 0; rest &= rest - 1)
      prepend_to_all(earlier.totals[lowest_bit(rest)].value());
    prepend_to_all(scan.initial);
    store_share<Rows>(line, first, scan.length, [&](int row, Value(&prefixes)[Rows::kRun + 1]) {
      // The last lane hands the first what came before the row.
      const Value before_row = row == 0 ? before : rows.runs[row == 0 ? 0 : row - 1][kLast];
      prefixes[0] =
          from_lane(lane_index() == kWarpSize - 1 ? before_row : rows.runs[row][kLast], lane_index() - 1);
      ISOKERN_UNROLL
      for (int j = 0; j < Rows::kRun; ++j) prefixes[j + 1] = rows.runs[row][j];
    });
  }
};

}  // namespace isokern::detail

#pragma GCC visibility pop
