#pragma once

#include <cstdint>

#include "ops/arrays/tiles/moves.hpp"
#include "ops/arrays/tiles/workers.hpp"

namespace isokern::detail::tiles {

/// The axes of a copy, in any order. The destination's strides are positive.
struct Box {
  int rank = 0;
  Walk::Axis axes[Walk::kMostAxes + 2];

  void add(const Walk::Axis& axis) {
    if (axis.extent > 1) axes[rank++] = axis;
  }
};

/// Copies boxes of elements between an array and the cache, and converts them.
class BoxCopier {
 public:
  struct Options {
    DType from;
    DType to;
    bool loads;           ///< Whether the array is the source.
    int64_t array_size;   ///< In elements.
    bool clamps = false;  ///< See MoveKernels::converter.
  };

  explicit BoxCopier(const Options& options);

  bool converts() const { return convert_ != nullptr; }
  int64_t from_bytes() const { return from_bytes_; }
  int64_t to_bytes() const { return to_bytes_; }

  void copy(Box box, const char* from, char* to);

 private:
  void move(Box box, int64_t bytes, const char* from, char* to) const;

  const MoveKernels& kernels_;
  MoveKernels::Convert convert_;
  int64_t from_bytes_;
  int64_t to_bytes_;
  bool loads_;
  bool is_far_;
  Buffer staging_;
};

}  // namespace isokern::detail::tiles
