#pragma once

#include <cstdint>

#include "isokern/dtype.hpp"
#include "ops/arrays/operands.hpp"

namespace isokern::detail::tiles {

/// Two axes of a copy. `Walk::Axis::input` is the source's stride, and `output` the destination's.
struct Plane {
  Walk::Axis inner;  ///< Its output stride is 1.
  Walk::Axis outer;
  int64_t element_bytes;
  /// Whether the side that may be outside the cache is the source.
  bool loads;
  /// Whether that side is so large that it should be prefetched.
  bool is_far;
};

/// The SIMD kernels that move elements.
struct MoveKernels {
  using Convert = void (*)(const void* from, void* to, int64_t count);

  /// Null if the bits stay. `clamps` keeps the identity of an extreme the largest or the lowest value.
  Convert (*converter)(DType from, DType to, bool clamps);
  /// For a plane whose inner input stride is 1 too.
  void (*copy_runs)(const Plane& plane, const char* from, char* to);
  /// For a plane whose outer input stride is 1. Returns false if it is too small for vectors.
  bool (*transpose)(const Plane& plane, const char* from, char* to);

  static const MoveKernels& best();
};

}  // namespace isokern::detail::tiles
