#pragma once

#include <vector>

#include "isokern/copula/vine.hpp"
#include "ops/copula/fit/selection.hpp"

namespace isokern::detail {

/// The edges of the first `trees` trees, for columns in the device's memory.
std::vector<copula::Edge> select_edges(const Selection& selection, Array columns, int trees,
                                       FunctionRef<void(double)> progress);

}  // namespace isokern::detail
