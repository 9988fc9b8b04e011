#pragma once

#include <fmt/format.h>

#include "backends/jit/batch.hpp"
#include "backends/jit/precision.hpp"
#include "isokern/error.hpp"

// What the drivers of the signal kernels for OpenCL and WebGPU share.
namespace isokern::detail {

/// The most threads, up to 256, that can each have `bytes` of shared memory.
inline int64_t threads_with_shared(const jit::Batch& batch, int64_t bytes) {
  return batch.group_threads(std::min<int64_t>(256, batch.context().limits().shared_bytes / bytes));
}

/// Throws Unsupported if the device would cut a thread's loops short, as Mesa's software adapter does.
inline void expect_loop_fits(jit::Context& context, int64_t turns, std::string_view what) {
  constexpr int64_t kMostTurns = 60'000;
  if (turns <= kMostTurns || !context.info().software || context.runtime().language() != jit::Language::wgsl)
    return;
  throw Unsupported(fmt::format("{} is past what the software adapter {} can loop over; use another device",
                                what, context.info().name));
}

}  // namespace isokern::detail
