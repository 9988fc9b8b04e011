#pragma once

#include "ops/arrays/cuda/short_lines.cuh"
#include "ops/arrays/scan/tiles.cuh"
#include "ops/arrays/tuning.hpp"

namespace isokern::detail {

template <class T>
struct ShortScan {
  ShortLines<const T> input;
  ShortLines<T> output;
  int64_t lines;
  int length;
  bool exclusive;
};

template <class Op, int Chunk, class T = typename Op::Element>
__global__ __launch_bounds__(tuning::lines::kShortLineThreads) void scan_short_lines(
    Op op, ScanStart<Op> start, const __grid_constant__ ShortScan<T> job) {
  const int64_t line = global_thread();
  if (line >= job.lines) return;
  const T* element = job.input.start_of(line);
  T* result = job.output.start_of(line);
  EarlierChunks<T> earlier;
#pragma unroll 1
  for (int left = job.length; left > 0; left -= Chunk) {
    RunPrefixes<Op, Chunk> run;
    run.before = op.identity();
    ISOKERN_UNROLL
    for (int j = 0; j < Chunk; ++j, element += job.input.stride)
      run.values[j] = j < left ? *element : op.identity();
    nest_within(op, run.values);
    const T total = run.values[Chunk - 1];
    earlier.for_each([&](T block) { run.apply(op, block); });
    earlier.push(op, total);
    run.finish(op, start.initial);
    T before = left == job.length ? start.first_output : run.before;
    ISOKERN_UNROLL
    for (int j = 0; j < Chunk; ++j, result += job.output.stride) {
      if (j < left) *result = job.exclusive ? before : run.values[j];
      before = run.values[j];
    }
  }
}

}  // namespace isokern::detail
