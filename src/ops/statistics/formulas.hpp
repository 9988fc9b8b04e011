#pragma once

#include <string_view>

#include "isokern/statistics.hpp"
#include "ops/graph/graph.hpp"

namespace isokern::detail {

/// Throws InvalidArgument if there is none of that name.
Statistic parse_statistic(std::string_view name);

/// Adds the nodes of a statistic of one array, or for `dot` of two. It ignores `device` and `out`.
NodeId add_statistic(Graph& graph, Statistic statistic, const Graph::Nodes& arrays,
                     const StatisticOptions& options);

}  // namespace isokern::detail
