#pragma once

#include <memory>
#include <span>

#include "isokern/events/batch.hpp"
#include "ops/events/batch/kernels.hpp"

namespace isokern::detail {

/// The end of the longest group from item `first` on that a GPU renders together; `first` if that item needs
/// a Grid. Unless the cells are written `in_place`, they take scratch memory.
int64_t end_of_group(const events::Batch& items, int64_t first, const Binning& binning, const Device& gpu,
                     bool in_place);

/// Queues the work that fills `cells`, a contiguous array on the GPU, with a group that has these time axes.
std::unique_ptr<PendingSummaries> start_group(const events::Batch& items, const Binning& binning,
                                              std::span<const AxisRule> axes, const Array& cells);

}  // namespace isokern::detail
