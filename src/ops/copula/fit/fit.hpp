#pragma once

#include <vector>

#include "isokern/copula/vine.hpp"
#include "ops/copula/fit/data.hpp"
#include "ops/copula/fit/dissmann.hpp"

namespace isokern::detail {

/// Tree by tree. Each copula has its summary.
std::vector<copula::Edge> fit_edges(const FitControls& controls, const TreeConstraints& constraints,
                                    const FitData& data, const FitReports& reports);

}  // namespace isokern::detail
