#pragma once

#include <cstdint>
#include <cstring>

#include "backends/tuning.hpp"
#include "isokern/detail/threads.hpp"

// For a Runtime's copies by way of host memory that its device can reach.
namespace isokern::detail::jit {

/// One core copies more slowly than a bus. This never polls for interrupts, so a lock may be held.
inline void copy_with_threads(void* to, const void* from, int64_t bytes) {
  run_gang(threads_for(Device(), bytes, tuning::jit::kStagingGrainBytes), [&](int rank, int size) {
    const int64_t first = bytes * rank / size;
    std::memcpy(static_cast<char*>(to) + first, static_cast<const char*>(from) + first,
                bytes * (rank + 1) / size - first);
  });
}

}  // namespace isokern::detail::jit
