#pragma once

#include <span>
#include <vector>

#include "isokern/copula/vine.hpp"
#include "ops/copula/fit/selection.hpp"
#include "ops/copula/ranks/kernels.hpp"

// All columns are the contiguous rows of a float64 matrix in the device's memory.
namespace isokern::detail {

struct Trees {
  /// Tree by tree.
  std::vector<copula::Edge> edges;
  /// For each edge, which of the columns that the tree before leaves are its arguments.
  std::vector<ColumnPair> arguments;
};

/// The first `trees` trees. `columns` are the `observed` ones, but for those that `is_spread` marks.
Trees select_trees(const Selection& selection, const Array& observed, Array columns,
                   const std::vector<bool>& is_spread, int trees, FunctionRef<void(double)> progress);

/// The new copulas for the edges of one tree.
using Revision =
    FunctionRef<std::vector<copula::Pair>(std::span<const PairSample>, std::span<const copula::Edge>)>;

/// Takes other columns through the same trees, and replaces each tree's copulas on the way.
void revise_trees(const Selection& selection, Array columns, Trees& trees, Revision revision);

}  // namespace isokern::detail
