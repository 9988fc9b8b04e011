#pragma once

#include "ops/products/engine/cpu_kernels.hpp"

// How the CPU divides a job. None of it changes a bit.
namespace isokern::detail {

inline int64_t rounded_up(int64_t count, int64_t unit) { return ceil_div(count, unit) * unit; }

/// A task is a block of outputs and a piece of their terms.
struct CpuProduct {
  enum class Route : uint8_t {
    /// Too few outputs for tiles. A block is all those of a batch.
    each,
    packed,
    // One tile of rows uses each element of `b` once, so these two read it in place.
    along_columns,
    along_terms,
  };

  Route route;
  int threads;
  /// Of a block.
  int64_t rows;
  int64_t columns;
  int64_t piece_terms = 0;
  /// Down a batch, across it, and in all.
  int64_t row_blocks = 1;
  int64_t column_blocks = 1;
  int64_t blocks = 1;
  int64_t tasks = 0;

  CpuProduct(const Device& device, const ProductJob& job, const CpuProductKernels& kernels);

 private:
  void resize(const ProductJob& job, int64_t most_rows, int64_t most_columns, int64_t unit);
  void cut_outputs(const ProductJob& job, const CpuProductKernels& kernels);
  bool is_balanced() const;
};

}  // namespace isokern::detail
