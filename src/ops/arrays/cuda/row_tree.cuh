#pragma once

#include "isokern/detail/cuda_tile_state.cuh"
#include "ops/arrays/cuda/tile.cuh"

// How the threads of a tile's row combine their values, and how the tiles of a line do.
namespace isokern::detail {

inline constexpr int kTileWarps = kTileThreads / kWarpSize;

/// A *group* is 2^`bits` neighbouring threads, its *members*.
__device__ inline int member_of_group(int bits) { return static_cast<int>(threadIdx.x) & ((1 << bits) - 1); }

/// The total of each 2^`bits` lanes, in the first of them.
template <class Op, class Value>
__device__ __forceinline__ Value total_of_lanes(const Op& op, Value value, int bits) {
#pragma unroll 1
  for (int half = 1; half < 1 << bits; half *= 2) value = op(value, from_lane(value, lane_index() + half));
  return value;
}

/// The total of the members' values, in each of them. The whole block calls this.
template <class Op, class Value>
__device__ __forceinline__ Value total_of_group(const Op& op, Value value, int bits) {
  __shared__ Words<Value> of_warps[kTileWarps];
  value = total_of_lanes(op, value, ::min(bits, kWarpBits));
  if (bits <= kWarpBits) return from_lane(value, lane_index() >> bits << bits);
  __syncthreads();
  if (lane_index() == 0) of_warps[warp_index()] = Words<Value>::of(value);
  __syncthreads();
  const int upper = bits - kWarpBits;
  return from_lane(total_of_lanes(op, of_warps[lane_index() % kTileWarps].value(), upper),
                   warp_index() >> upper << upper);
}

/// In shared memory: the tree of tree.hpp over the members of each group.
template <class Value>
class RowTree {
 public:
  /// Returns the group's total. The whole block calls this.
  template <class Op>
  __device__ __forceinline__ Value sweep_up(const Op& op, const Value& value, int bits) {
    const Value node = sweep_lanes(op, value, ::min(bits, kWarpBits));
    meet(bits);
    nodes_[threadIdx.x] = Words<Value>::of(node);
    meet(bits);
    if (bits > kWarpBits) {
      if (warp_index() == 0) {
        Words<Value>& of_warp = nodes_[lane_index() % kTileWarps * kWarpSize + kWarpSize - 1];
        const Value upper = sweep_lanes(op, of_warp.value(), bits - kWarpBits);
        if (lane_index() < kTileWarps) of_warp = Words<Value>::of(upper);
      }
      __syncthreads();
    }
    return block_before(1 << bits, bits);
  }

  /// The total of the largest block that ends just before member `end`.
  __device__ Value block_before(int end, int bits) const {
    return nodes_[(threadIdx.x >> bits << bits) + end - 1].value();
  }

 private:
  template <class Op>
  __device__ __forceinline__ static Value sweep_lanes(const Op& op, Value node, int bits) {
#pragma unroll 1
    for (int half = 1; half < 1 << bits; half *= 2) {
      const Value earlier = from_lane(node, lane_index() - half);
      if (((lane_index() + 1) & (2 * half - 1)) == 0) node = op(earlier, node);
    }
    return node;
  }

  __device__ static void meet(int bits) {
    if (bits > kWarpBits) return __syncthreads();
    __syncwarp();
  }

  Words<Value> nodes_[kTileThreads];
};

/// The tile state of cuda_tile_state.cuh for all the rows of a launch. At level 0 a *unit* is a block's part
/// of a row, and at each further level it is as many units as a row has threads, which each fetch one total.
struct RowTileState {
  void* entries = nullptr;  ///< Null if a row is one unit.
  uint32_t stamp = 0;
  int levels = 0;  ///< Above them there is only unit 0.
  int bits = 0;    ///< Of the units in one of the next level.
  int64_t rows = 0;
  int64_t first_unit = 0;
  int64_t last_unit = 0;

  RowTileState() = default;
  RowTileState(int unit_bits, int64_t row_count, int64_t first, int64_t last)
      : bits(unit_bits), rows(row_count), first_unit(first), last_unit(last) {
    while (last_unit >> levels * bits != 0) ++levels;
  }

  /// The result must outlive the launch.
  template <class Value>
  TileStateMemory reserve(const CudaScope& scope) {
    if (first_unit == last_unit) return {};
    int64_t units = 0;
    for (int level = 0; level < levels; ++level) units += units_at(level);
    TileStateMemory memory = tile_state_memory(scope, units * rows * int64_t{sizeof(TileDescriptor<Value>)});
    entries = memory.entries;
    stamp = memory.stamp;
    return memory;
  }

  ISOKERN_FUNCTION int64_t first_at(int level) const { return first_unit >> level * bits; }
  ISOKERN_FUNCTION int64_t last_at(int level) const { return last_unit >> level * bits; }
  ISOKERN_FUNCTION int64_t units_at(int level) const { return last_at(level) - first_at(level) + 1; }

  /// `place` counts the units of this launch, level after level.
  template <class Value>
  __device__ volatile TileDescriptor<Value>& entry(int64_t place, int64_t row) const {
    return static_cast<TileDescriptor<Value>*>(entries)[place * rows + row];
  }
};

}  // namespace isokern::detail
