#pragma once

#include <memory>

#include "isokern/detail/cuda_launch.cuh"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/serial_engine.hpp"

// Scans and reductions on CUDA for batches whose lines are short or lie side by side. A thread takes
// one stretch of one line, so that neighbouring threads read neighbouring columns. The totals of the
// stretches are a batch of the same kind, 64 times smaller.
namespace isokern::detail {

inline constexpr int kStretchBits = 6;
inline constexpr int64_t kStretch = 1 << kStretchBits;

inline bool suits_columns(const BatchShape& shape) { return shape.length <= kStretch || shape.inner >= 8; }

/// A batch of values in scratch memory, with a row for each stretch.
template <class Value>
struct StretchTotals {
  Value* values;
  int64_t lines;

  __device__ StretchTotals line(int64_t index) const { return {values + index, lines}; }
  __device__ Value load(int64_t i) const { return values[i * lines]; }
};

struct Stretch {
  int64_t line;
  int64_t begin;
  int64_t end;

  __device__ Stretch(const BatchShape& shape, int64_t index)
      : line(index % shape.lines()),
        begin(index / shape.lines() * kStretch),
        end(::min(begin + kStretch, shape.length)) {}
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

template <class Value>
struct StoreTotal {
  Value* totals;

  __device__ void operator()(int64_t index, const Value& total) const { totals[index] = total; }
};

template <class Op, class Batch, class Sink>
struct ReduceStretch {
  Op op;
  Batch batch;
  BatchShape shape;
  Sink sink;

  __device__ void operator()(int64_t index) const {
    const Stretch stretch(shape, index);
    sink(index, reduce_serially(op, batch.line(stretch.line), stretch.begin, stretch.end));
  }
};

/// Takes sweep_up() over the totals of the stretches some levels higher, on the nodes that are `spacing`
/// apart.
template <class Op, class Value = typename Op::Value>
struct SweepStretches {
  static constexpr int kNodes = sizeof(Value) <= 16 ? 16 : 4;

  Op op;
  Value* totals;
  BatchShape shape;  ///< Of the totals.
  int64_t spacing;

  __device__ void operator()(int64_t index) const {
    const int64_t first = (index / shape.inner * kNodes + 1) * spacing - 1;
    Value* column = totals + index % shape.inner;
    Value nodes[kNodes];
    ISOKERN_UNROLL
    for (int j = 0; j < kNodes; ++j) {
      const int64_t row = first + j * spacing;
      nodes[j] = row < shape.length ? column[row * shape.inner] : op.identity();
    }
    sweep_up(op, nodes);
    ISOKERN_UNROLL
    for (int j = 1; j < kNodes; j += 2) {
      const int64_t row = first + j * spacing;
      if (row < shape.length) column[row * shape.inner] = nodes[j];
    }
  }
};

template <class Op, class Batch, class Value = typename Op::Value>
struct ScanStretch {
  Op op;
  Batch batch;
  BatchShape shape;
  Value initial;
  const Value* nodes;  ///< The total of the largest block that ends with each stretch but the last.

  __device__ void operator()(int64_t index) const {
    const Stretch stretch(shape, index);
    Carry<Value> carry;
    carry.count = stretch.begin;
    for (int64_t rest = stretch.begin; rest != 0; rest &= rest - 1)
      carry.totals[lowest_bit(rest)] = nodes[((rest >> kStretchBits) - 1) * shape.lines() + stretch.line];
    Cursor<Op> cursor(op, initial, carry);
    scan_serially(batch.line(stretch.line), stretch.begin, stretch.end, cursor);
  }
};

template <class Op, class Batch, class Sink>
void reduce_columns(const CudaScope& scope, const Op& op, const Batch& batch, const BatchShape& shape,
                    const Sink& sink) {
  using Value = typename Op::Value;
  const BatchShape upper{1, ceil_div(shape.length, kStretch), shape.lines()};
  const auto totals = upper.length > 1 ? scratch<Value>(scope.device(), upper.length * upper.inner) : nullptr;
  cuda_for(scope, 0, upper.length * upper.inner,
           ReduceStretch<Op, Batch, PassSink<Value, Sink>>{op, batch, shape, {totals.get(), sink}});
  if (totals) reduce_columns(scope, op, StretchTotals<Value>{totals.get(), upper.inner}, upper, sink);
}

template <class Op, class Batch, class Value = typename Op::Value>
void scan_columns(const CudaScope& scope, const Op& op, const Batch& batch, const BatchShape& shape,
                  const Value& initial) {
  const BatchShape upper{1, ceil_div(shape.length, kStretch) - 1, shape.lines()};
  const auto nodes = upper.length > 0 ? scratch<Value>(scope.device(), upper.length * upper.inner) : nullptr;
  if (nodes) {
    cuda_for(scope, 0, upper.length * upper.inner,
             ReduceStretch<Op, Batch, StoreTotal<Value>>{op, batch, shape, {nodes.get()}});
  }
  constexpr int kNodes = SweepStretches<Op>::kNodes;
  for (int64_t spacing = 1; 2 * spacing <= upper.length; spacing *= kNodes) {
    cuda_for(scope, 0, ceil_div(upper.length / spacing, kNodes) * upper.inner,
             SweepStretches<Op>{op, nodes.get(), upper, spacing});
  }
  cuda_for(scope, 0, (upper.length + 1) * upper.inner,
           ScanStretch<Op, Batch>{op, batch, shape, initial, nodes.get()});
}

}  // namespace isokern::detail
