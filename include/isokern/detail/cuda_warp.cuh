#pragma once

#include <algorithm>
#include <bit>

#include "isokern/detail/cuda_launch.cuh"
#include "isokern/detail/tree.hpp"

#pragma GCC visibility push(default)

// The tree of tree.hpp across the lanes of a warp. A *row* is 32 lanes with a *run* of neighbouring
// elements each.
namespace isokern::detail {

inline constexpr int kWarpBits = 5;

__device__ inline int lane_index() { return static_cast<int>(threadIdx.x % kWarpSize); }
__device__ inline int warp_index() { return static_cast<int>(threadIdx.x / kWarpSize); }
__device__ inline int warp_count() { return static_cast<int>(blockDim.x / kWarpSize); }

/// A value as the 32-bit words that shuffles move.
template <class Value>
struct Words {
  static constexpr int kCount = (sizeof(Value) + 3) / 4;
  uint32_t word[kCount];

  __device__ static Words of(const Value& value) {
    Words words{};
    memcpy(words.word, &value, sizeof(Value));
    return words;
  }
  __device__ Value value() const {
    Value result;
    memcpy(&result, word, sizeof(Value));
    return result;
  }
};

/// The value that lane `source` (mod 32) holds. Were it a reference, a choice between two array elements
/// would move the array out of the registers.
template <class Value>
__device__ __forceinline__ Value from_lane(const Value value, int source) {
  Words<Value> words = Words<Value>::of(value);
  ISOKERN_UNROLL
  for (uint32_t& word : words.word) word = __shfl_sync(kAllLanes, word, source);
  return words.value();
}

/// sweep_up with a lane for each node: lane 31 gets the total.
template <class Op, class Value>
__device__ __forceinline__ Value warp_sweep_up(const Op& op, Value node) {
  const int lane = lane_index();
  ISOKERN_UNROLL
  for (int half = 1; half < kWarpSize; half *= 2) {
    const Value earlier = from_lane(node, lane - half);
    if (((lane + 1) & (2 * half - 1)) == 0) node = op(earlier, node);
  }
  return node;
}

/// The prefix before this lane, from the warp's tree and the prefix before the warp.
template <class Op, class Value>
__device__ __forceinline__ Value warp_sweep_down(const Op& op, const Value& node, Value prefix) {
  const int lane = lane_index();
  ISOKERN_UNROLL
  for (int size = kWarpSize / 2; size > 0; size /= 2) {
    const Value block = from_lane(node, (lane & -size) - 1);
    if ((lane & size) != 0) prefix = op(prefix, block);
  }
  return prefix;
}

/// Turns a row into its tree; its total is the last node of lane 31.
template <class Op, class Value, int Run>
__device__ __forceinline__ void row_sweep_up(const Op& op, Value (&run)[Run]) {
  sweep_up(op, run);
  run[Run - 1] = warp_sweep_up(op, run[Run - 1]);
}

/// The prefixes around each element of this lane's run, given those at the two ends of the row.
template <class Op, class Value, int Run>
__device__ __forceinline__ void row_sweep_down(const Op& op, const Value (&run)[Run], const Value& before,
                                               const Value& after, Value (&prefixes)[Run + 1]) {
  const Value own = warp_sweep_down(op, run[Run - 1], before);
  const Value next = from_lane(own, lane_index() + 1);
  sweep_down(op, run, own, lane_index() == kWarpSize - 1 ? after : next, prefixes);
}

/// nest_within for a row.
template <class Op, class Value, int Run>
__device__ __forceinline__ void row_nest(const Op& op, Value (&run)[Run]) {
  nest_within(op, run);
  const int lane = lane_index();
  ISOKERN_UNROLL
  for (int half = 1; half < kWarpSize; half *= 2) {
    const Value earlier = from_lane(run[Run - 1], (lane & -half) - 1);
    if ((lane & half) != 0) prepend(op, earlier, run);
  }
}

/// A line may offer `kRun`, `is_packed(i)`, `load_run` and `store_run`, to move 16 bytes at a time.
template <class Line>
concept PackedLine = requires { Line::kRun; };

template <class Line>
constexpr int run_length() {
  if constexpr (PackedLine<Line>) {
    return Line::kRun;
  } else {
    return 2;
  }
}

/// The rows that one warp holds in registers, about `Bytes` a lane.
template <class Op, class Line, int Bytes>
struct WarpRows {
  using Value = typename Op::Value;
  static constexpr int kRun = run_length<Line>();
  static constexpr int kRows =
      static_cast<int>(std::bit_floor(std::max<size_t>(Bytes / (kRun * sizeof(Value)), 1)));
  static constexpr int kRowSize = kWarpSize * kRun;
  static constexpr int kSize = kRows * kRowSize;

  Value runs[kRows][kRun];

  /// The index of this lane's run in a row, if the warp's elements start at `first`.
  __device__ static int64_t index(int64_t first, int row) {
    return first + (row * kRowSize + lane_index() * kRun);
  }

  __device__ static bool is_packed(const Line& line, int64_t first, int64_t end) {
    if constexpr (PackedLine<Line>) return first >= 0 && first + kSize <= end && line.is_packed(first);
    return false;
  }

  /// Loads from `first` on; places outside [0, end) get the identity.
  __device__ __forceinline__ void load(const Op& op, const Line& line, int64_t first, int64_t end) {
    if constexpr (PackedLine<Line>) {
      if (is_packed(line, first, end)) {
        ISOKERN_UNROLL
        for (int row = 0; row < kRows; ++row) line.load_run(index(first, 0) + row * kRowSize, runs[row]);
        return;
      }
    }
    ISOKERN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      ISOKERN_UNROLL
      for (int j = 0; j < kRun; ++j) {
        const int64_t i = index(first, row) + j;
        runs[row][j] = is_within(i, end) ? line.load(i) : op.identity();
      }
    }
  }

  __device__ static bool is_within(int64_t i, int64_t end) {
    return static_cast<uint64_t>(i) < static_cast<uint64_t>(end);
  }
};

/// The fewest warps, a power of two up to `most`, that hold `length` elements.
inline int warps_for(int64_t length, int elements_per_warp, int most) {
  return static_cast<int>(
      std::bit_ceil<uint64_t>(std::min<int64_t>(ceil_div(length, elements_per_warp), most)));
}

}  // namespace isokern::detail

#pragma GCC visibility pop
