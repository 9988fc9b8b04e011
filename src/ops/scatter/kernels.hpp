#pragma once

#include "core/dtypes.hpp"
#include "ops/scatter/contributions.hpp"

namespace isokern::detail::scatter {

struct ScatterKernels {
  /// Adds the digits of the values whose cells are from `first_cell` on. `planes` are contiguous int64 of
  /// shape (planes, cells, width), with fewer than 2^31 elements, and a launch can see each. There is a
  /// value.
  void (*add)(const Contributions& given, const FixedPoint& format, int64_t first_cell, const Array& planes);
  /// For a CUDA graph, whose replays cannot throw: fails the GPU's work unless this int64 is in the range.
  void (*assert_within)(const Array& number, int64_t least, int64_t most) = nullptr;

  static ScatterKernels cpu();
  static ScatterKernels cuda();
  static ScatterKernels jit();
};

/// Stands for values that are all 1.
struct Ones {
  ISOKERN_INLINE int32_t operator[](int64_t /*place*/) const { return 1; }
};

/// Calls `visitor` with a typed pointer to the indices.
template <class Visitor>
void visit_index(const Contributions& given, const Visitor& visitor) {
  if (given.index.dtype() == DType::int32) return visitor(given.index.data<int32_t>());
  visitor(given.index.data<int64_t>());
}

/// Calls `visitor` with typed pointers to the indices and the values.
template <class Visitor>
void visit_contributions(const Contributions& given, const Visitor& visitor) {
  visit_index(given, [&](const auto* index) {
    if (!given.has_values) return visitor(index, Ones());
    switch (given.values.dtype()) {
      case DType::int32: return visitor(index, given.values.data<int32_t>());
      case DType::int64: return visitor(index, given.values.data<int64_t>());
      case DType::float32: return visitor(index, given.values.data<float>());
      default: return visitor(index, given.values.data<double>());
    }
  });
}

}  // namespace isokern::detail::scatter
