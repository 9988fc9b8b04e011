#pragma once

#include <cstdint>

#include "backends/cpu/moves/box.hpp"
#include "ops/arrays/tiles/converters.hpp"
#include "ops/arrays/tiles/workers.hpp"

namespace isokern::detail::tiles {

using moves::Box;

/// Copies boxes of elements between an array and the cache, and converts them.
class BoxCopier {
 public:
  struct Options {
    DType from;
    DType to;
    bool loads;           ///< Whether the array is the source.
    int64_t array_size;   ///< In elements.
    bool clamps = false;  ///< See find_converter.
  };

  explicit BoxCopier(const Options& options);

  bool converts() const { return convert_ != nullptr; }
  int64_t from_bytes() const { return from_bytes_; }
  int64_t to_bytes() const { return to_bytes_; }

  void copy(Box box, const char* from, char* to);

 private:
  Convert convert_;
  int64_t from_bytes_;
  int64_t to_bytes_;
  moves::FarSide far_;
  Buffer staging_;
};

}  // namespace isokern::detail::tiles
