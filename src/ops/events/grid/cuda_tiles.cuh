#pragma once

#include "ops/events/cuda_events.cuh"
#include "ops/events/grid/kernels.hpp"

namespace isokern::detail {

/// What the kernels add to.
struct GridSums {
  unsigned long long* cells;  ///< (planes, height, width)
  AtomicSummary* summary;

  __device__ void add(int64_t cell, int64_t amount) const { atomicAdd(cells + cell, amount); }
};

/// Adds many events by way of shared memory, if they and the grid suit that; else returns false.
bool add_by_tiles(const CudaScope& scope, const Binning& binning, const EventColumns& events,
                  const GridSums& sums);

}  // namespace isokern::detail
