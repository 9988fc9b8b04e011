#pragma once

#include <memory>

#include "ops/events/grid/kernels.hpp"

namespace isokern::detail {

/// A CPU grid whose cost follows its events and one write of the output; null if that many events, or these
/// cells, are better served by summing whole planes.
std::unique_ptr<Grid> make_sparse_grid(const Device& device, const Binning& binning, int64_t most_events);

}  // namespace isokern::detail
