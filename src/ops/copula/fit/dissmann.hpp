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
  /// If a variable is discrete, the second half has the left limits. Those of continuous variables are never
  /// read.
  Array values;
  /// These two are for each variable.
  std::vector<bool> is_discrete;
  std::vector<bool> is_tied;
  /// The lower and the upper ends of each tied number's range. Without them, edges are fitted to the values.
  std::optional<std::array<Array, 2>> bounds{};
  /// On the host, or none.
  std::span<const double> weights{};
  bool has_nan = false;

  bool has_left_limits() const { return std::ranges::count(is_discrete, true) > 0; }
  int64_t count() const { return values.shape()[0] / (has_left_limits() ? 2 : 1); }
};

/// What the trees must be like.
struct TreeConstraints {
  int trees;
  /// The edges of the first trees, if they are prescribed.
  std::span<const copula::Edge> structure{};
  /// Variables that are to make a vine of their own within the whole.
  std::span<const int> given{};
};

/// The very first tree is chosen for the `observed` columns, and takes its copulas from `first_tree` unless
/// that is empty.
Trees select_trees(const FitControls& controls, const TreeConstraints& constraints, const Array& observed,
                   Columns columns, std::span<const copula::Edge> first_tree,
                   FunctionRef<void(double)> progress);

/// The new copulas for the edges of one tree.
using Revision =
    FunctionRef<std::vector<copula::Pair>(std::span<const PairSample>, std::span<const copula::Edge>)>;

/// Takes other columns through the same trees, and replaces each tree's copulas on the way.
void revise_trees(const FitControls& controls, Columns columns, Trees& trees, Revision revision);

}  // namespace isokern::detail
