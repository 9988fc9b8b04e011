#pragma once

#include "ops/arrays/cuda/spread_lines.cuh"
#include "ops/arrays/cuda/values.cuh"

namespace isokern::detail {

struct SpreadReduction {
  SpreadLines lines;
  Offsets output_lines;
  void* output;
};

template <class Op, class T = typename Op::Element>
__global__ __launch_bounds__(kMostSpreadThreads) void reduce_spread_lines(
    Op op, const __grid_constant__ SpreadReduction job) {
  const SpreadLines& lines = job.lines;
  const SpreadLines::Place place = lines.place();
  const auto total =
      lines.prefix(op, place.exists ? marked<Op>(lines.load<T>(place), place.index) : op.identity());
  if (place.exists && lines.is_last(place))
    store_result<Op>(job.output, job.output_lines.narrow_at(place.line), total);
}

}  // namespace isokern::detail
