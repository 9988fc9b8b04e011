#pragma once

#include <memory>

#include "isokern/detail/cuda_warp.cuh"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/tuning.hpp"

#pragma GCC visibility push(default)

// Reductions on CUDA, for any operator. Each block of threads totals one block of the tree, and
// further launches total the totals.
namespace isokern::detail {

/// A line whose loads are long stretches of code may ask for fewer of them.
template <class Line>
constexpr int bytes_per_lane() {
  if constexpr (requires { Line::kBytesPerLane; }) {
    return Line::kBytesPerLane;
  } else {
    return tuning::engines::kReduceBytesPerLane;
  }
}

template <class Op, class Line>
using ReduceRows = WarpRows<Op, Line, bytes_per_lane<Line>()>;

/// What one launch reduces.
struct ReducePass {
  int64_t lines;
  int64_t length;
  int rounds = 1;  ///< How often a warp fills its registers; a power of two up to 32.
};

/// The total of a padded block of `count` values, one a lane, in every lane.
template <class Op, class Value>
__device__ __forceinline__ Value warp_total(const Op& op, const Value& value, int count) {
  return from_lane(warp_sweep_up(op, lane_index() < count ? value : op.identity()), kWarpSize - 1);
}

/// Writes `sink(line * spans + span, total)`.
template <class Op, class Batch, class Sink>
__global__ __launch_bounds__(tuning::engines::kReduceWarps* kWarpSize) void reduce_spans(Op op, Batch batch,
                                                                                         ReducePass pass,
                                                                                         Sink sink) {
  using Value = typename Op::Value;
  using Rows = ReduceRows<Op, decltype(batch.line(0))>;
  __shared__ Words<Value> warp_totals[tuning::engines::kReduceWarps];

  const unsigned line_index = blockIdx.x % static_cast<unsigned>(pass.lines);
  const unsigned span = blockIdx.x / static_cast<unsigned>(pass.lines);
  const auto line = batch.line(line_index);
  const int64_t end = pass.length;
  int64_t first = (int64_t{span} * warp_count() + warp_index()) * pass.rounds * Rows::kSize;

  Value of_round = op.identity();
  for (int round = 0; round < pass.rounds && first < end; ++round, first += Rows::kSize) {
    Rows rows;
    rows.load(op, line, first, end);
    Value row_totals[Rows::kRows];
    ISOKERN_UNROLL
    for (int row = 0; row < Rows::kRows; ++row) {
      row_sweep_up(op, rows.runs[row]);
      row_totals[row] = rows.runs[row][Rows::kRun - 1];
    }
    if (lane_index() == kWarpSize - 1) sweep_up(op, row_totals);
    const Value total = from_lane(row_totals[Rows::kRows - 1], kWarpSize - 1);
    if (lane_index() == round) of_round = total;
  }
  const Value of_warp = warp_total(op, of_round, pass.rounds);
  if (lane_index() == 0) warp_totals[warp_index()] = Words<Value>::of(of_warp);
  __syncthreads();
  if (warp_index() == 0) {
    const Value total = warp_total(op, warp_totals[lane_index() % warp_count()].value(), warp_count());
    if (lane_index() == 0) sink(int64_t{line_index} * (gridDim.x / pass.lines) + span, total);
  }
}

/// Totals of an earlier pass, `length` to a line.
template <class Value>
struct PartialTotals {
  struct Line {
    static constexpr int kRun = sizeof(Value) <= 8 && 16 % sizeof(Value) == 0 ? 16 / sizeof(Value) : 1;
    const Value* totals;

    __device__ Value load(int64_t i) const { return totals[i]; }
    __device__ bool is_packed(int64_t) const { return true; }
    __device__ void load_run(int64_t i, Value (&run)[kRun]) const {
      ISOKERN_UNROLL
      for (int j = 0; j < kRun; ++j) run[j] = totals[i + j];
    }
  };

  const Value* totals;
  int64_t length;

  __device__ Line line(int64_t index) const { return {totals + index * length}; }
};

/// Sends totals to scratch memory if there is some, else to the final sink, so one kernel serves both.
template <class Value, class Sink>
struct PassSink {
  Value* partial;
  Sink sink;

  __device__ void operator()(int64_t index, const Value& total) const {
    if (partial == nullptr) return sink(index, total);
    partial[index] = total;
  }
};

template <class Op, class Batch, class Sink>
void run_reduce_passes(const CudaScope& scope, const Op& op, const Batch& batch, ReducePass pass,
                       const Sink& sink) {
  using Value = typename Op::Value;
  constexpr int kWarpSpan = ReduceRows<Op, decltype(batch.line(0))>::kSize;
  const int warps = warps_for(pass.length, kWarpSpan, tuning::engines::kReduceWarps);
  const auto spans_at = [&](int rounds) {
    return ceil_div(pass.length, int64_t{warps} * kWarpSpan * rounds);
  };
  // More rounds leave fewer totals; take them while the GPU stays full, or to save the next launch.
  while (
      pass.rounds < kWarpSize && spans_at(pass.rounds) > 1 &&
      (spans_at(2 * pass.rounds) * pass.lines >= tuning::engines::kEnoughReduceBlocks || spans_at(2) == 1)) {
    pass.rounds *= 2;
  }
  const int64_t spans = spans_at(pass.rounds);
  const auto partial = spans > 1 ? scratch<Value>(scope.device(), pass.lines * spans) : nullptr;
  launch(scope, reduce_spans<Op, Batch, PassSink<Value, Sink>>, {pass.lines * spans, warps * kWarpSize}, op,
         batch, pass, PassSink<Value, Sink>{partial.get(), sink});
  if (partial)
    run_reduce_passes(scope, op, PartialTotals<Value>{partial.get(), spans}, {pass.lines, spans}, sink);
}

/// Calls `sink(line, total)` on the GPU for each line of a batch. No extent is 0.
template <class Op, class Batch, class Sink>
void cuda_reduce(const CudaScope& scope, const Op& op, const Batch& batch, const BatchShape& shape,
                 const Sink& sink) {
  run_reduce_passes(scope, op, batch, {shape.lines(), shape.length}, sink);
}

}  // namespace isokern::detail

#pragma GCC visibility pop
