#pragma once

#include <algorithm>

#include "isokern/detail/cuda_warp.cuh"
#include "ops/arrays/cuda/tile.cuh"
#include "ops/arrays/tuning.hpp"

// A small array takes as long as the instructions of one thread do. So it is *spread*: each element has a
// thread, and each line a power of two of them, within one block.
namespace isokern::detail {

inline constexpr int kMostSpreadThreads = kWarpSize * kWarpSize;

class SpreadLines {
 public:
  /// A thread's element.
  struct Place {
    uint32_t line;
    uint32_t index;
    bool exists;
  };

  static bool suits(const ArrayOperands& operands) {
    const int64_t length = operands.along.count();
    return length <= kMostSpreadThreads &&
           operands.lines.count() <= tuning::lines::kMostSpreadElements >> bits_for(length) &&
           operands.position == 0 && is_native(operands.input_dtype, operands.dtype) &&
           Offsets(operands.lines, kInput).is_narrow() && Offsets(operands.along, kInput).is_narrow();
  }

  explicit SpreadLines(const ArrayOperands& operands)
      : lines_(static_cast<uint32_t>(operands.lines.count())),
        length_(static_cast<uint32_t>(operands.along.count())),
        bits_(bits_for(length_)),
        input_(operands.input),
        input_lines_(operands.lines, kInput),
        input_along_(operands.along, kInput) {}

  LaunchShape launch_shape() const {
    const int threads = std::max(1 << bits_, 4 * kWarpSize);
    return {ceil_div(int64_t{lines_} << bits_, threads), threads};
  }

  __device__ Place place() const {
    const uint32_t thread = blockIdx.x * blockDim.x + threadIdx.x;
    const uint32_t line = thread >> bits_;
    const uint32_t index = thread - (line << bits_);
    return {line, index, line < lines_ && index < length_};
  }
  __device__ bool is_last(const Place& place) const { return place.index + 1 == length_; }

  template <class T>
  __device__ T load(const Place& place) const {
    return static_cast<const T*>(
        input_)[int64_t{input_lines_.narrow_at(place.line)} + input_along_.narrow_at(place.index)];
  }

  /// nest_within for the values of each line's threads. The whole block calls this.
  template <class Op, class Value>
  __device__ __forceinline__ Value prefix(const Op& op, Value value) const {
    __shared__ Words<Value> of_warps[kWarpSize];
    const int lane = lane_index();
#pragma unroll 1
    for (int half = 1; half < ::min(1 << bits_, kWarpSize); half *= 2) {
      const Value earlier = from_lane(value, (lane & -half) - 1);
      if ((lane & half) != 0) value = op(earlier, value);
    }
    if (bits_ <= kWarpBits) return value;
    if (lane == kWarpSize - 1) of_warps[warp_index()] = Words<Value>::of(value);
    __syncthreads();
    // Each warp nests the totals of all, with a lane for each.
    Value total = lane < warp_count() ? of_warps[lane].value() : value;
#pragma unroll 1
    for (int half = 1; half < 1 << (bits_ - kWarpBits); half *= 2) {
      const Value before_warp = from_lane(total, (warp_index() & -half) - 1);
      const Value before_lane = from_lane(total, (lane & -half) - 1);
      if ((warp_index() & half) != 0) value = op(before_warp, value);
      if ((lane & half) != 0) total = op(before_lane, total);
    }
    return value;
  }

 private:
  uint32_t lines_;
  uint32_t length_;
  int bits_;
  const void* input_;
  Offsets input_lines_;
  Offsets input_along_;
};

}  // namespace isokern::detail
