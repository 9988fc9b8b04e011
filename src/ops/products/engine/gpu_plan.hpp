#pragma once

#include <optional>
#include <span>

#include "math/dialect.hpp"
#include "ops/products/engine/kernels.hpp"

// How a GPU divides a job. None of it changes a bit.
namespace isokern::detail {

namespace dialect {

struct ProductIndices {
#include "ops/products/engine/indices.cl"
};

}  // namespace dialect

/// A kernel's tile, and what it costs.
struct ProductTiling {
  int64_t rows;
  int64_t columns;
  /// The tiles that a multiprocessor works on at once.
  int64_t resident;
  /// For one term of one tile, when the multiprocessor is full, and when the tile is alone there.
  double shared_ns;
  double alone_ns;
};

/// What a back end has for one job.
struct GpuMeans {
  std::span<const ProductTiling> tilings;
  int64_t multiprocessors;
  ProductLimits limits;
  /// Whether a thread that has a chain to itself loads several terms at once.
  bool loads_runs = false;
};

struct GpuProduct {
  /// The index among the tilings; none for a thread to a chain.
  std::optional<size_t> tiling;
  dialect::ProductIndices indices{};
  /// The lowest addresses.
  void* a;
  void* b;

  /// Takes the tiling and the pieces that should be the fastest.
  GpuProduct(const ProductJob& job, const GpuMeans& means);
};

}  // namespace isokern::detail
