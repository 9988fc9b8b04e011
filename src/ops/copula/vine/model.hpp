#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isokern/copula/vine.hpp"

namespace isokern::detail {

/// A vine as a triangular array. Column e belongs to the variable order[e], and joins it in each tree to a
/// variable of a later column, given its partners in the trees before.
struct VineModel {
  struct Cell {
    int partner = 0;  ///< A column.
    copula::Pair pair{};
    /// The column whose edge in the tree before yields the second argument: as its hfunc2 if that is the
    /// partner's own column, and else as its hfunc1.
    int source = 0;
  };

  std::vector<int> order;
  std::vector<std::vector<Cell>> trees;
  std::vector<std::string> names;
  std::optional<copula::FitSummary> fitted;
  std::optional<copula::Margins> margins{};

  int variables() const { return static_cast<int>(order.size()); }
  int64_t parameter_count() const;
  copula::Edge edge(int tree, int column) const;
};

struct VineAccess {
  static const VineModel& model(const copula::Vine& vine) { return *vine.model_; }
};

/// These throw InvalidArgument, with the place of the fault.
void expect_variable_count(int64_t variables);
void expect_valid_names(std::span<const std::string> names, int64_t variables);

/// Finds each cell's source, and thereby checks that the array is a regular vine. The order must be a
/// permutation, each tree of its full length, and each partner a later column.
void link_trees(VineModel& model);

VineModel model_of(int variables, std::span<const copula::Edge> edges);

/// These two are vinecopulib's JSON. A bad text throws FormatError.
VineModel parse_model(std::string_view text);
std::string format_model(const VineModel& model);

}  // namespace isokern::detail
