#pragma once

#include <cstdint>
#include <vector>

#include "bench/suite.hpp"

namespace isokern::bench {

enum class Loop : uint8_t { triad, dot, stencil, gemv, gemm };

/// The float32 arrays of a loop, in C order on one device. `n` is the extent of every axis.
///
///   triad    out = a + 3 b
///   dot      out = a . b
///   stencil  out = the sum of a's six neighbours less 6 a, inside a cube
///   gemv     out = a b, for a matrix and a vector
///   gemm     out = a b, for matrices whose side is a multiple of kGemmTile
struct LoopData {
  Loop loop;
  Device device;
  int64_t n;
  const float* a;
  const float* b;
  float* out;
};

inline constexpr int kGemmTile = 64;
/// On the CPU, a sum takes this many terms at a time.
inline constexpr int kGemmTerms = 8;
/// On a GPU, a team takes this many terms at a time, and each thread a square of the tile.
inline constexpr int kGemmDepth = 16;
inline constexpr int kGemmSquare = 4;
inline constexpr int kGemmThreads = kGemmTile * kGemmTile / (kGemmSquare * kGemmSquare);

/// The same loops written without isokern.
struct LoopPeers {
  std::vector<Contender> (*by_hand)(const LoopData& data);

  static LoopPeers cpu();
  static LoopPeers cuda();
  static LoopPeers jit() { return {}; }
};

/// On one thread, which is all that Debian's Kokkos has.
std::vector<Contender> with_kokkos(const LoopData& data);

}  // namespace isokern::bench
