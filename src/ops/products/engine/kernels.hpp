#pragma once

#include "ops/products/engine/job.hpp"

namespace isokern::detail {

/// The most that one job may have.
struct ProductLimits {
  /// From the lowest address of an array to its highest, and in the totals of all pieces.
  int64_t elements = INT64_MAX;
  int64_t multiplications = INT64_MAX;
  /// A longer sum is cut into pieces.
  int64_t piece_terms = int64_t{1} << 62;
};

struct ProductKernels {
  ProductLimits (*limits)(const Device& device, DType dtype);
  void (*multiply)(const Device& device, const ProductJob& job);

  static ProductKernels cpu();
  static ProductKernels cuda();
  static ProductKernels jit();
};

}  // namespace isokern::detail
