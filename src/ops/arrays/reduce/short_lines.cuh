#pragma once

#include "ops/arrays/cuda/short_lines.cuh"
#include "ops/arrays/cuda/values.cuh"
#include "ops/arrays/tuning.hpp"

namespace isokern::detail {

template <class T>
struct ShortReduction {
  ShortLines<const T> input;
  ShortLines<void> output;
  int64_t lines;
  int length;
};

template <class Op, int Chunk, class T = typename Op::Element>
__global__ __launch_bounds__(tuning::lines::kShortLineThreads) void reduce_short_lines(
    Op op, const __grid_constant__ ShortReduction<T> job) {
  using Value = typename Op::Value;
  const int64_t line = global_thread();
  if (line >= job.lines) return;
  const T* element = job.input.start_of(line);
  EarlierChunks<Value> earlier;
  Value total;
#pragma unroll 1
  for (int first = 0;; first += Chunk) {
    const int left = job.length - first;
    Value nodes[Chunk];
    ISOKERN_UNROLL
    for (int j = 0; j < Chunk; ++j, element += job.input.stride)
      nodes[j] = marked<Op>(j < left ? *element : unmarked(op.identity()), j);
    sweep_up(op, nodes);
    total = marked<Op>(unmarked(nodes[Chunk - 1]), first + static_cast<int>(mark_of(nodes[Chunk - 1])));
    if (left <= Chunk) break;
    earlier.push(op, total);
  }
  earlier.for_each([&](const Value& block) { total = op(block, total); });
  store_result<Op>(job.output.data, job.output.lines.at(line), total);
}

}  // namespace isokern::detail
