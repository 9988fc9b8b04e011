#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isokern/copula/vine.hpp"
#include "ops/output.hpp"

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
  /// Empty if all are continuous.
  std::vector<copula::VarType> var_types{};

  int variables() const { return static_cast<int>(order.size()); }
  bool is_discrete(int variable) const {
    return !var_types.empty() && var_types[variable] == copula::VarType::discrete;
  }
  double parameter_count() const;
  /// Whether these variables, in any order, are the last of `order`.
  bool ends_with(std::span<const int> last) const;
  copula::Edge edge(int tree, int column) const;
};

struct VineAccess {
  static const VineModel& model(const copula::Vine& vine) { return *vine.model_; }
};

/// These throw InvalidArgument, with the place of the fault.
void expect_variable_count(int64_t variables);
void expect_valid_names(std::span<const std::string> names, int64_t variables);

/// Empty if all are continuous.
std::vector<copula::VarType> checked_var_types(std::vector<copula::VarType> types, int64_t variables);
/// For each variable, the column of a table that has its left limit, which is its own if it is continuous.
std::vector<uint32_t> checked_left_columns(std::string_view operation, int64_t variables,
                                           std::span<const copula::VarType> types, const ArraySpec& table);
inline std::vector<uint32_t> checked_left_columns(std::string_view operation, const VineModel& model,
                                                  const ArraySpec& table) {
  return checked_left_columns(operation, model.variables(), model.var_types, table);
}

/// For messages: a name in quotes, or "variable 3".
std::string variable_label(std::span<const std::string> names, int variable);
std::string variable_labels(std::span<const std::string> names, std::span<const int> variables);

/// Finds each cell's source, and thereby checks that the array is a regular vine. The order must be a
/// permutation, each tree of its full length, and each partner a later column.
void link_trees(VineModel& model);

/// Where the order has a choice, it takes the variable that comes first in `preference`, which has all or
/// none of them.
VineModel model_of(int variables, std::span<const copula::Edge> edges, std::span<const int> preference = {});

std::vector<int> moved_to_end(std::vector<int> order, std::span<const int> last);

/// The same distribution with an order that ends with these variables, if there is one.
std::optional<VineModel> reordered_to_end_with(const VineModel& model, std::span<const int> last);

/// These two are vinecopulib's JSON. A bad text throws FormatError.
VineModel parse_model(std::string_view text);
std::string format_model(const VineModel& model);

}  // namespace isokern::detail
