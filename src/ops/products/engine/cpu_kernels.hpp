#pragma once

#include <array>

#include "ops/products/engine/job.hpp"

// The innermost loops of a product on the CPU, for one dtype and SIMD target. Pitches and offsets count
// elements.
namespace isokern::detail {

/// From one packed row of `a` to the next. It keeps them in different sets of the cache.
inline constexpr int64_t kPackedRowPitch = kChainLength + 16;

/// Some terms of one chain, for a few rows and columns.
struct ChainTile {
  const char* a;  ///< Packed rows.
  const char* b;
  int64_t b_pitch;
  /// From what is read of `b` to what is prefetched.
  int64_t ahead;
  int64_t terms;
  /// All sums have this pitch.
  int64_t pitch;
  char* sums;
  /// The totals of earlier blocks lie here, `level_size` apart. Those that the bits of `levels` name are
  /// added.
  const char* stack;
  int64_t level_size;
  uint64_t levels;
  /// Whether `sums` holds the chain so far.
  bool continues = false;
};

/// Part of the matrix that the patches of a job make.
struct PatchBlock {
  const void* b;  ///< At the batch's first term.
  int64_t first_column;
  int64_t columns;
  int64_t first_term;
  int64_t terms;
};

struct CpuProductKernels {
  static constexpr std::array<int64_t, 4> kTileRows{6, 4, 2, 1};
  using Tiles = std::array<void (*)(const ChainTile&), kTileRows.size()>;

  int64_t lanes;
  int64_t tile_columns;
  Tiles wide;
  /// For one vector of columns.
  Tiles narrow;
  /// The same for floats, where `b` has a row for each column, and whole vectors of terms.
  Tiles turning;

  /// Writes whole vectors, a term's after each `pitch`.
  void (*gather)(const ProductJob& job, const PatchBlock& block, void* to, int64_t pitch);
  /// All outputs of one batch one by one, over some terms. The job has no patches and linear columns.
  void (*multiply_each)(const ProductJob& job, const void* a, const void* b, int64_t terms, void* out);

  static const CpuProductKernels& of(DType dtype);
};

}  // namespace isokern::detail
