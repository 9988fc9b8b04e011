#pragma once

#include "ops/fuse/frame.hpp"

namespace isokern::detail {

/// Runs a program with a RowStructure so that each row comes from memory once: on CUDA as one kernel, and on
/// the CPU for a cache's worth of rows at a time. False if the call does not suit that.
bool run_by_rows(const FusedPlan& plan, const Device& device, Frame& frame);

}  // namespace isokern::detail
