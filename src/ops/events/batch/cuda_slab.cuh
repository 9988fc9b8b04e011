#pragma once

#include "isokern/detail/cuda_warp.cuh"
#include "ops/events/binning.hpp"

namespace isokern::detail {

/// A slab's cells in shared memory: the planes of low words, then those of high words.
template <Rule kRule>
struct Slab {
  static constexpr bool kIsWide = kRule == Rule::voxel || kRule == Rule::mean;

  int32_t* low;
  int32_t* high;

  template <class Int>
  __device__ void give(int cell, Int amount, int cutoff) const {
    if (kRule == Rule::histogram) {
      // What passes the cutoff is taken back, so a half word holds the count.
      const int one = 1 << cell % 2 * 16;
      if ((atomicAdd(low + cell / 2, one) >> cell % 2 * 16 & 0xFFFF) >= cutoff)
        atomicSub(low + cell / 2, one);
      return;
    }
    const auto word = static_cast<int32_t>(amount);
    const int32_t before = kRule == Rule::latest ? atomicMax(low + cell, word) : atomicAdd(low + cell, word);
    if constexpr (kIsWide) {
      const auto after = static_cast<int32_t>(static_cast<uint32_t>(before) + word);
      const auto carried = static_cast<int32_t>((int64_t{before} + amount - after) >> 32);
      if (carried != 0) atomicAdd(high + cell, carried);
    }
  }

  /// `events` is where a mean's further plane is, from the cell. A histogram's four bytes go to `bits[0]`.
  __device__ void finish_four(const Binning& binning, int cell, int events, uint64_t (&bits)[4]) const {
    if (kRule == Rule::histogram) {
      const int2 halves = *reinterpret_cast<const int2*>(low + cell / 2);
      bits[0] = __byte_perm(halves.x, halves.y, 0x6420);
      return;
    }
    const auto four = [](const int32_t* words) {
      return Words<int4>::of(*reinterpret_cast<const int4*>(words));
    };
    const auto lows = four(low + cell);
    const auto highs = kIsWide ? four(high + cell) : Words<int4>{};
    const auto any = [](const Words<int4>& four_words) {
      return four_words.word[0] | four_words.word[1] | four_words.word[2] | four_words.word[3];
    };
    if ((any(lows) | any(highs)) == 0) return;
    const auto counts = kRule == Rule::mean ? four(low + cell + events) : Words<int4>{};
    ISOKERN_UNROLL
    for (int k = 0; k < 4; ++k) {
      const auto word = static_cast<int32_t>(lows.word[k]);
      // Rounding the quotient of small integers once is the same as rounding it to float64 first.
      if (kRule == Rule::voxel && (highs.word[k] | (static_cast<uint32_t>(::abs(word)) >> 24)) == 0 &&
          binning.span < 1 << 24) {
        bits[k] = word == 0 ? 0
                            : __float_as_uint(static_cast<float>(word) /
                                              static_cast<float>(static_cast<int32_t>(binning.span)));
      } else {
        bits[k] = finish_cell<kRule>(binning, word + static_cast<int64_t>(uint64_t{highs.word[k]} << 32),
                                     counts.word[k]);
      }
    }
  }
};

__device__ inline void store_four(char* output, int64_t cell, int bytes, const uint64_t (&bits)[4]) {
  const auto word = [&](int k) { return static_cast<uint32_t>(bits[k]); };
  if (bytes == 1) {
    __stcs(reinterpret_cast<uint32_t*>(output + cell), word(0));
  } else if (bytes == 4) {
    __stcs(reinterpret_cast<uint4*>(output + 4 * cell), uint4{word(0), word(1), word(2), word(3)});
  } else {
    reinterpret_cast<ulonglong2*>(output + 8 * cell)[0] = {bits[0], bits[1]};
    reinterpret_cast<ulonglong2*>(output + 8 * cell)[1] = {bits[2], bits[3]};
  }
}

}  // namespace isokern::detail
