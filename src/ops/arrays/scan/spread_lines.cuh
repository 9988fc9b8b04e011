#pragma once

#include "ops/arrays/cuda/spread_lines.cuh"
#include "ops/arrays/scan/tiles.cuh"

namespace isokern::detail {

template <class T>
struct SpreadScan {
  SpreadLines lines;
  Offsets output_lines;
  int64_t output_stride;
  T* output;
  bool exclusive;
};

template <class Op, class T = typename Op::Element>
__global__ __launch_bounds__(kMostSpreadThreads) void scan_spread_lines(
    Op op, ScanStart<Op> start, const __grid_constant__ SpreadScan<T> job) {
  const SpreadLines& lines = job.lines;
  const SpreadLines::Place place = lines.place();
  const T prefix = op(start.initial, lines.prefix(op, place.exists ? lines.load<T>(place) : op.identity()));
  if (!place.exists) return;
  T* line = job.output + job.output_lines.narrow_at(place.line);
  if (job.exclusive && lines.is_last(place)) {
    *line = start.first_output;
  } else {
    line[(place.index + (job.exclusive ? 1 : 0)) * job.output_stride] = prefix;
  }
}

}  // namespace isokern::detail
