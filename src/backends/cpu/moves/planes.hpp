#pragma once

#include <cstdint>

#include "backends/cpu/moves/box.hpp"

namespace isokern::detail::moves {

/// Two axes of a copy.
struct Plane {
  Axis inner;  ///< Its output stride is 1.
  Axis outer;
  int64_t element_bytes;
  /// Whether the side that may be outside the cache is the source.
  bool loads;
  /// Whether that side is so large that it should be prefetched.
  bool is_far;
};

/// The SIMD kernels that copy planes.
struct PlaneKernels {
  /// For a plane whose inner input stride is 1 too.
  void (*copy_runs)(const Plane& plane, const char* from, char* to);
  /// For a plane whose outer input stride is 1. Returns false if it is too small for vectors.
  bool (*transpose)(const Plane& plane, const char* from, char* to);
  void (*copy_one_by_one)(const Plane& plane, const char* from, char* to);

  static const PlaneKernels& best();
};

}  // namespace isokern::detail::moves
