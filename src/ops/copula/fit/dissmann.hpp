#pragma once

#include <array>
#include <optional>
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

std::vector<copula::Pair> pairs_of(std::span<const copula::Edge> edges);

/// What trees are chosen for.
struct Columns {
  Array places;
  /// For each variable, whether it is heavily tied. The places of its tied numbers are drawn.
  std::vector<bool> is_tied;
  /// The lower and the upper ends of each number's range. Without them, edges are fitted to the places.
  std::optional<std::array<Array, 2>> bounds{};
};

/// The first `trees` trees. The very first is chosen for the `observed` columns, and takes its copulas from
/// `first_tree` unless that is empty.
Trees select_trees(const Selection& selection, const Array& observed, Columns columns, int trees,
                   std::span<const copula::Edge> first_tree, FunctionRef<void(double)> progress);

/// The new copulas for the edges of one tree.
using Revision =
    FunctionRef<std::vector<copula::Pair>(std::span<const PairSample>, std::span<const copula::Edge>)>;

/// Takes other columns through the same trees, and replaces each tree's copulas on the way.
void revise_trees(const Selection& selection, Array columns, Trees& trees, Revision revision);

}  // namespace isokern::detail
