#pragma once

#include <memory>

#include "isokern/detail/cuda_launch.cuh"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/serial_engine.hpp"

// Scans and reductions on CUDA for batches whose lines are short or lie side by side. A thread takes
// one stretch of one line, so that neighbouring threads read neighbouring columns. The totals of the
// stretches are a batch of the same kind, 64 times smaller.
namespace isokern::detail {

inline constexpr int64_t kStretch = 64;

inline bool suits_columns(const BatchShape& shape) { return shape.length <= kStretch || shape.inner >= 8; }

/// A batch of values in scratch memory, with a row for each stretch. A scan overwrites it.
template <class Value>
struct StretchTotals {
  Value* values;
  int64_t lines;

  __device__ StretchTotals line(int64_t index) const { return {values + index, lines}; }
  __device__ Value load(int64_t i) const { return values[i * lines]; }
  __device__ void store(int64_t i, const Value&, const Value& after) const { values[i * lines] = after; }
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

template <class Op, class Batch, class Value = typename Op::Value>
struct ScanStretch {
  Op op;
  Batch batch;
  BatchShape shape;
  Value initial;
  const Value* prefixes;  ///< At the end of each stretch; null if a line is one stretch.

  __device__ void operator()(int64_t index) const {
    const Stretch stretch(shape, index);
    Carry<Value> carry;
    Cursor<Op> cursor(op, stretch.begin == 0 ? initial : prefixes[index - shape.lines()], carry);
    const bool whole = prefixes != nullptr && stretch.end - stretch.begin == kStretch;
    scan_serially(op, batch.line(stretch.line), stretch.begin, stretch.end, cursor,
                  whole ? prefixes + index : nullptr);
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
  const BatchShape upper{1, ceil_div(shape.length, kStretch), shape.lines()};
  const auto totals = upper.length > 1 ? scratch<Value>(scope.device(), upper.length * upper.inner) : nullptr;
  if (totals) {
    cuda_for(scope, 0, upper.length * upper.inner,
             ReduceStretch<Op, Batch, StoreTotal<Value>>{op, batch, shape, {totals.get()}});
    scan_columns(scope, op, StretchTotals<Value>{totals.get(), upper.inner}, upper, initial);
  }
  cuda_for(scope, 0, upper.length * upper.inner,
           ScanStretch<Op, Batch>{op, batch, shape, initial, totals.get()});
}

}  // namespace isokern::detail
