#pragma once

#include <memory>

#include "isokern/detail/cuda_warp.cuh"

#pragma GCC visibility push(default)

// How the tiles of a one-pass scan tell each other their totals.
//
// Level k of the tile state holds the totals of aligned groups of 32^k tiles, each posted by the group's
// last tile. A tile needs at most 31 totals a level and no other tile's prefix, so nothing depends on
// timing. It waits only for tiles with lower block numbers, which CUDA starts first.
namespace isokern::detail {

/// Room for the descriptors of one launch on the scope's stream. None of its words bears `stamp` yet.
struct TileStateMemory {
  void* entries = nullptr;
  uint32_t stamp = 0;
  std::shared_ptr<void> owner;
};

TileStateMemory tile_state_memory(const CudaScope& scope, int64_t bytes);

/// A total in the tile state. Each word carries the launch's stamp, so no fence is needed, and what earlier
/// launches left need not be cleared.
template <class Value>
struct TileDescriptor {
  uint64_t stamped[Words<Value>::kCount];

  __device__ void post(const Value& total, uint32_t stamp) volatile {
    const Words<Value> words = Words<Value>::of(total);
    ISOKERN_UNROLL
    for (int w = 0; w < Words<Value>::kCount; ++w) stamped[w] = uint64_t{stamp} << 32 | words.word[w];
  }

  __device__ Value await(uint32_t stamp) const volatile {
    Words<Value> words;
    for (bool posted = false; !posted;) {
      posted = true;
      ISOKERN_UNROLL
      for (int w = 0; w < Words<Value>::kCount; ++w) {
        const uint64_t seen = stamped[w];
        words.word[w] = static_cast<uint32_t>(seen);
        posted &= static_cast<uint32_t>(seen >> 32) == stamp;
      }
    }
    return words.value();
  }
};

/// Stands in for block `index` of 2^`bits` elements from before this call: each total that the
/// Carry holds appears at its first block, and the identity at the rest.
template <class Op, class Value>
__device__ Value carried_block(const Op& op, const Carry<Value>& carry, int bits, int64_t index) {
  const int level = highest_bit(index ^ (carry.count >> bits));
  return (index & ((int64_t{1} << level) - 1)) == 0 ? carry.totals[bits + level] : op.identity();
}

/// The tiles before one tile, in shared memory: `totals[k]` covers 2^k of them, where bit k of its number is
/// set.
template <class Value>
struct EarlierTiles {
  Words<Value> totals[64];

  /// Extends the total of the 2^`from` tiles that end with this one to the 2^`to` tiles that do.
  template <class Op>
  __device__ Value extend(const Op& op, Value total, int from, int to) const {
    for (int bit = from; bit < to; ++bit) total = op(totals[bit].value(), total);
    return total;
  }

  /// Applies the totals that `bits` names to `prefix`, earliest first.
  template <class Op>
  __device__ Value apply(const Op& op, Value prefix, int64_t bits) const {
    while (bits != 0) {
      const int bit = highest_bit(bits);
      prefix = op(prefix, totals[bit].value());
      bits -= int64_t{1} << bit;
    }
    return prefix;
  }
};

template <class Value>
struct ScanTileState {
  const Carry<Value>* carry;
  int64_t first_tile;
  int tile_bits;
  int levels;
  unsigned tiles;                            ///< Of one line.
  TileDescriptor<Value>* entries = nullptr;  ///< Null if a line is one tile.
  uint32_t stamp = 0;

  ISOKERN_FUNCTION unsigned level_start(int level) const {
    return level == 0 ? 0 : tiles + (level - 1) * (tiles / kWarpSize + 2);
  }

  /// Where a line's entries for `level` start; entry 0 is the group that holds the first tile.
  __device__ volatile TileDescriptor<Value>* row(unsigned line, int level) const {
    return entries + uint64_t{line} * level_start(levels) + level_start(level);
  }

  __device__ int place_in_row(int64_t tile, int level) const {
    return static_cast<int>((tile >> level * kWarpBits) - (first_tile >> level * kWarpBits));
  }

  __device__ void post(unsigned line, int64_t tile, int level, const Value& total) const {
    if (entries != nullptr && lane_index() == 0)
      row(line, level)[place_in_row(tile, level)].post(total, stamp);
  }

  /// Fills in the five bits of `earlier` that belong to `level`. One whole warp calls this.
  template <class Op>
  __device__ void gather(const Op& op, unsigned line, int64_t tile, int level,
                         EarlierTiles<Value>& earlier) const {
    const int shift = level * kWarpBits;
    const int siblings = static_cast<int>(tile >> shift) % kWarpSize;
    if (siblings == 0) return;
    const int back = siblings - lane_index();
    const int place = place_in_row(tile, level) - back;
    Value total = op.identity();
    if (back > 0) {
      total = place >= 0 ? row(line, level)[place].await(stamp)
                         : carried_block(op, *carry, tile_bits + shift, (tile >> shift) - back);
    }
    total = warp_sweep_up(op, total);
    const int end = lane_index() + 1;
    if ((siblings & -(end & -end)) == end) earlier.totals[shift + lowest_bit(end)] = Words<Value>::of(total);
    __syncwarp();
  }

  /// The levels at which a tile ends a group, and so must gather before it can post.
  __device__ static int levels_ended_by(int64_t tile) { return lowest_bit(~tile) / kWarpBits; }

  /// Posts the tile's total, which warp 0 holds, and fills in `earlier`. The whole block calls this. Warp 0
  /// gets the total of the largest group that ends with the tile.
  template <class Op>
  __device__ __forceinline__ Value exchange(const Op& op, unsigned line, int64_t tile, Value total,
                                            EarlierTiles<Value>& earlier) const {
    const int ended = levels_ended_by(tile);
    if (warp_index() == 0) {
      // Posts come before any wait for a higher level, or the groups would have to finish one by one.
      for (int level = 0;; ++level) {
        post(line, tile, level, total);
        if (level == ended) break;
        gather(op, line, tile, level, earlier);
        total = earlier.extend(op, total, level * kWarpBits, (level + 1) * kWarpBits);
      }
    }
    for (int level = ended + warp_count() - 1 - warp_index(); level < levels; level += warp_count())
      gather(op, line, tile, level, earlier);
    __syncthreads();
    return total;
  }
};

}  // namespace isokern::detail

#pragma GCC visibility pop
