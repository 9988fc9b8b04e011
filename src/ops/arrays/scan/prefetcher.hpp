#pragma once

#include <cstdint>

#include "isokern/detail/portability.hpp"

namespace isokern::detail {

/// Fetches the next block's input a little at a time, so that memory is busy through both sweeps.
class Prefetcher {
 public:
  Prefetcher(const void* first, int64_t bytes)
      : next_(static_cast<const char*>(first)), end_(next_ + bytes) {}

  template <int64_t Bytes>
  ISOKERN_INLINE void advance() {
    if (next_ >= end_) return;
    for (int64_t line = 0; line < Bytes; line += 64) __builtin_prefetch(next_ + line, 0, 2);
    next_ += Bytes;
  }

 private:
  const char* next_;
  const char* end_;
};

}  // namespace isokern::detail
