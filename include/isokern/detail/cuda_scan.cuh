#pragma once

#include "isokern/detail/cuda_scan_tile.cuh"
#include "isokern/detail/tuning.hpp"

#pragma GCC visibility push(default)

// Scans on CUDA in one pass over memory, for any operator. A block of threads keeps one tile on the
// chip while it learns the totals of the earlier tiles from the tile state.
namespace isokern::detail {

/// A block's shared memory for the rounds that it parks: all but the last.
inline constexpr int kScanParkedBytes = (tuning::engines::kScanRounds - 1) * tuning::engines::kScanWarps *
                                        kWarpSize * tuning::engines::kScanBytesPerLane;

/// A thread's registers in shared memory, 16 bytes at a time and interleaved with the other threads'.
template <class Rows>
struct Parking {
  static constexpr int kPieces = static_cast<int>(ceil_div(sizeof(Rows), sizeof(uint4)));

  __device__ static uint4& piece(int round, int k) {
    extern __shared__ uint4 parked[];
    return parked[((warp_index() + round * warp_count()) * kPieces + k) * kWarpSize + lane_index()];
  }

  __device__ __forceinline__ static void park(int round, const Rows& rows) {
    uint4 pieces[kPieces] = {};
    memcpy(pieces, &rows, sizeof(Rows));
    ISOKERN_UNROLL
    for (int k = 0; k < kPieces; ++k) piece(round, k) = pieces[k];
  }

  __device__ __forceinline__ static void fetch(int round, Rows& rows) {
    uint4 pieces[kPieces];
    ISOKERN_UNROLL
    for (int k = 0; k < kPieces; ++k) pieces[k] = piece(round, k);
    memcpy(&rows, pieces, sizeof(Rows));
  }
};

template <class Op, class Batch>
__global__ __launch_bounds__(
    tuning::engines::kScanWarps* kWarpSize,
    tuning::engines::kScanBlocksPerSm) void scan_tiles(Op op, Batch batch,
                                                       ScanLaunch<typename Op::Value> scan) {
  using Rows = WarpRows<Op, decltype(batch.line(0)), tuning::engines::kScanBytesPerLane>;
  static_assert(sizeof(typename Op::Value) <= 496,
                "under nvcc a scan's Value has at most 496 bytes, for shared memory");
  __shared__ ScanTile<Op, Rows, tuning::engines::kScanWarps * tuning::engines::kScanRounds> shared;

  // Lines take turns, so that neighbouring columns share the sectors that they read.
  const unsigned line_index = blockIdx.x % scan.lines;
  const int64_t tile = scan.tile_state.first_tile + blockIdx.x / scan.lines;
  const auto line = batch.line(line_index);
  const auto share = [&](int round) { return round * warp_count() + warp_index(); };
  const auto first = [&](int round) {
    return (tile << scan.tile_state.tile_bits) - scan.position + share(round) * Rows::kSize;
  };

  Rows rows;
#pragma unroll 1
  for (int round = 0;; ++round) {
    load_share(op, line, scan, first(round), rows);
    shared.take(op, share(round), rows);
    if (round == scan.rounds - 1) break;
    Parking<Rows>::park(round, rows);
  }
  __syncthreads();
  shared.join(op, scan, line_index, tile, scan.rounds * warp_count());
#pragma unroll 1
  for (int round = scan.rounds - 1;; --round) {
    shared.store(op, line, scan, tile, share(round), first(round), rows);
    if (round == 0) break;
    Parking<Rows>::fetch(round - 1, rows);
  }
}

/// Scans each line of a batch; no extent is 0. A single line may go on from a Carry on the GPU that
/// holds `position` elements, which is left as it is.
template <class Op, class Batch, class Value = typename Op::Value>
void cuda_scan(const CudaScope& scope, const Op& op, const Batch& batch, const BatchShape& shape,
               const Value& initial, int64_t position = 0, const Carry<Value>* carry = nullptr) {
  using Rows = WarpRows<Op, decltype(batch.line(0)), tuning::engines::kScanBytesPerLane>;
  const int warps = warps_for(shape.length, Rows::kSize, tuning::engines::kScanWarps);
  // Larger tiles pay only once there are more than enough to fill the GPU.
  const int64_t small_tiles = ceil_div(shape.length, warps * Rows::kSize);
  const bool parks =
      small_tiles > 1 &&
      small_tiles * shape.lines() > scope.multiprocessors() * tuning::engines::kScanBlocksPerSm &&
      sizeof(Rows) <= tuning::engines::kScanBytesPerLane;
  const int rounds = parks ? tuning::engines::kScanRounds : 1;
  const int tile_bits = lowest_bit(rounds * warps * Rows::kSize);
  const int64_t last_tile = (position + shape.length - 1) >> tile_bits;
  const int64_t tiles = last_tile - (position >> tile_bits) + 1;
  ScanTileState<Value> tile_state{carry, position >> tile_bits, tile_bits,
                                  highest_bit(last_tile + 1) / kWarpBits + 1, static_cast<unsigned>(tiles)};

  const int64_t entries = shape.lines() * tile_state.level_start(tile_state.levels);
  const TileStateMemory memory =
      tiles > 1 ? tile_state_memory(scope, entries * sizeof(TileDescriptor<Value>)) : TileStateMemory{};
  tile_state.entries = static_cast<TileDescriptor<Value>*>(memory.entries);
  tile_state.stamp = memory.stamp;
  const int threads = warps * kWarpSize;
  const int parked_bytes = (rounds - 1) * threads * Parking<Rows>::kPieces * static_cast<int>(sizeof(uint4));
  if (parks) {
    check_cuda(cudaFuncSetAttribute(scan_tiles<Op, Batch>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    kScanParkedBytes),
               "reserve shared memory");
  }
  launch(scope, scan_tiles<Op, Batch>, {shape.lines() * tiles, threads, parked_bytes}, op, batch,
         ScanLaunch<Value>{static_cast<unsigned>(shape.lines()), rounds, shape.length, position, initial,
                           tile_state});
}

}  // namespace isokern::detail

#pragma GCC visibility pop
