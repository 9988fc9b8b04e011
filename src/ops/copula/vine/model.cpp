#include "ops/copula/vine/model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/copula/families/constants.hpp"

namespace isokern::detail {
namespace {

using copula::Edge;

[[noreturn]] void refuse(const Edge& edge, std::string_view problem) {
  throw InvalidArgument(fmt::format("vine: the edge ({}, {}{}{}) {}", edge.first, edge.second,
                                    edge.given.empty() ? "" : " | ", fmt::join(edge.given, ", "), problem));
}

std::vector<int> variables_of(const Edge& edge) {
  std::vector<int> all = edge.given;
  all.insert(all.end(), {edge.first, edge.second});
  std::ranges::sort(all);
  return all;
}

/// The edges of each tree, if there are as many as a vine has.
std::vector<std::vector<const Edge*>> by_tree(int variables, std::span<const Edge> edges) {
  std::vector<std::vector<const Edge*>> trees;
  for (const Edge& edge : edges) {
    const std::vector<int> all = variables_of(edge);
    if (all.front() < 0 || all.back() >= variables)
      refuse(edge, fmt::format("has a variable that is not from 0 to {}", variables - 1));
    if (std::ranges::adjacent_find(all) != all.end()) refuse(edge, "has a variable twice");
    trees.resize(std::max(trees.size(), edge.given.size() + 1));
    trees[edge.given.size()].push_back(&edge);
  }
  for (int tree = 0; tree < std::ssize(trees); ++tree) {
    if (std::ssize(trees[tree]) == variables - 1 - tree) continue;
    throw InvalidArgument(
        fmt::format("vine: tree {}, whose edges have {} given variables, needs {} edges, not {}", tree, tree,
                    variables - 1 - tree, trees[tree].size()));
  }
  return trees;
}

/// A variable that only one of these edges has, and not as a given one.
int leaf_of(std::span<const int> preference, std::span<const Edge* const> tree) {
  std::vector<int> uses(preference.size());
  for (const Edge* edge : tree) {
    ++uses[edge->first];
    ++uses[edge->second];
    for (const int variable : edge->given) uses[variable] += 2;
  }
  const auto leaf = std::ranges::find(preference, 1, [&](int variable) { return uses[variable]; });
  if (leaf == preference.end()) refuse(*tree[0], "is in a tree with a cycle");
  return *leaf;
}

/// Whether a source column's edge in the tree before has just the variables that `is_partner` marks.
bool yields_argument(const VineModel& model, int tree, const VineModel::Cell& cell,
                     const std::vector<bool>& is_partner) {
  for (int earlier = 0; earlier < tree; ++earlier) {
    if (!is_partner[model.trees[earlier][cell.source].partner]) return false;
  }
  return cell.source == cell.partner || model.trees[tree - 1][cell.source].partner == cell.partner;
}

/// The first cell, as a tree and a column, that has no source. Later columns come first, since others rest on
/// them.
std::optional<std::pair<int, int>> first_unlinked(VineModel& model) {
  for (int column = model.variables() - 2; column >= 0; --column) {
    std::vector<bool> is_partner(model.variables());
    int earliest = model.variables();
    for (int tree = 0; tree < std::ssize(model.trees) && column < std::ssize(model.trees[tree]); ++tree) {
      VineModel::Cell& cell = model.trees[tree][column];
      if (is_partner[cell.partner]) return std::pair(tree, column);
      is_partner[cell.partner] = true;
      cell.source = earliest = std::min(earliest, cell.partner);
      if (!yields_argument(model, tree, cell, is_partner)) return std::pair(tree, column);
    }
  }
  return {};
}

}  // namespace

double VineModel::parameter_count() const {
  double count = 0;
  for (const auto& tree : trees) {
    for (const Cell& cell : tree) count += cell.pair.parameter_count();
  }
  return count;
}

bool VineModel::ends_with(std::span<const int> last) const {
  return std::ranges::is_permutation(std::span(order).last(last.size()), last);
}

Edge VineModel::edge(int tree, int column) const {
  Edge edge{order[column], order[trees[tree][column].partner], {}, trees[tree][column].pair};
  for (int earlier = 0; earlier < tree; ++earlier)
    edge.given.push_back(order[trees[earlier][column].partner]);
  std::ranges::sort(edge.given);
  return edge;
}

void expect_variable_count(int64_t variables) {
  checked_range<int64_t>("vine", "the number of variables", variables, 1, copula::Vine::kMaxVariables);
}

void expect_valid_names(std::span<const std::string> names, int64_t variables) {
  if (!names.empty() && std::ssize(names) != variables)
    throw InvalidArgument(fmt::format("vine: {} variables cannot have {} names", variables, names.size()));
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second)
      throw InvalidArgument(fmt::format("vine: two variables have the name {}", detail::quoted(name)));
  }
}

std::vector<copula::VarType> checked_var_types(std::vector<copula::VarType> types, int64_t variables) {
  if (!types.empty() && std::ssize(types) != variables)
    throw InvalidArgument(
        fmt::format("vine: {} variables cannot have {} var_types", variables, types.size()));
  if (std::ranges::count(types, copula::VarType::discrete) == 0) types.clear();
  return types;
}

std::vector<uint32_t> checked_left_columns(std::string_view operation, int64_t variables,
                                           std::span<const copula::VarType> types, const ArraySpec& table) {
  const int64_t compact = variables + std::ranges::count(types, copula::VarType::discrete);
  const int64_t width = table.rank() == 2 ? table.shape[1] : 0;
  if (width != compact && (compact == variables || width != 2 * variables)) {
    throw InvalidArgument(
        fmt::format("{}: the vine needs a table of rows with {} columns, not the shape {}{}", operation,
                    compact, format_shape(table.shape),
                    compact == variables ? ""
                                         : "; the left limits of discrete variables follow the variables, as "
                                           "pseudo_obs gives them with var_types"));
  }
  std::vector<uint32_t> columns(variables);
  for (uint32_t k = 0, next = variables; k < variables; ++k) {
    const bool is_discrete = !types.empty() && types[k] == copula::VarType::discrete;
    columns[k] = is_discrete ? (width == compact ? next++ : variables + k) : k;
  }
  return columns;
}

std::string variable_label(std::span<const std::string> names, int variable) {
  return names.empty() ? fmt::format("variable {}", variable) : detail::quoted(names[variable]);
}

std::string variable_labels(std::span<const std::string> names, std::span<const int> variables) {
  std::string labels;
  for (size_t k = 0; k < variables.size(); ++k)
    labels +=
        (k == 0 ? "" : (k + 1 == variables.size() ? " and " : ", ")) + variable_label(names, variables[k]);
  return labels;
}

void link_trees(VineModel& model) {
  const auto place = first_unlinked(model);
  if (!place) return;
  throw InvalidArgument(fmt::format(
      "tree{}, pc{}: no edge of the tree before yields its second argument, so this is no regular vine",
      place->first, place->second));
}

VineModel model_of(int variables, std::span<const Edge> edges, std::span<const int> preference) {
  expect_variable_count(variables);
  std::vector<int> rising(variables);
  std::iota(rising.begin(), rising.end(), 0);
  if (preference.empty()) preference = rising;
  std::vector<std::vector<const Edge*>> left = by_tree(variables, edges);
  VineModel model;
  model.trees.resize(left.size());
  std::vector<int> column_of(variables, -1);
  for (int column = 0; column < variables; ++column) {
    const int height = std::min<int>(left.size(), variables - 1 - column);
    const int variable = height > 0
                             ? leaf_of(preference, left[height - 1])
                             : *std::ranges::find(preference, -1, [&](int each) { return column_of[each]; });
    const auto joins = [&](const Edge* edge) { return edge->first == variable || edge->second == variable; };
    std::vector<int> expected = {variable};
    for (int tree = 0; tree < height; ++tree) {
      if (std::ranges::count_if(left[tree], joins) != 1)
        refuse(**std::ranges::find_if(left[height - 1], joins), "does not rest on the trees before it");
      const auto found = std::ranges::find_if(left[tree], joins);
      const Edge& edge = **found;
      const int partner = edge.first + edge.second - variable;
      expected.insert(std::ranges::lower_bound(expected, partner), partner);
      if (variables_of(edge) != expected) refuse(edge, "does not rest on the trees before it");
      model.trees[tree].push_back({partner, edge.first == variable ? edge.pair : edge.pair.swapped()});
      left[tree].erase(found);
    }
    model.order.push_back(variable);
    column_of[variable] = column;
  }
  for (auto& tree : model.trees) {
    for (VineModel::Cell& cell : tree) cell.partner = column_of[cell.partner];
  }
  if (const auto place = first_unlinked(model))
    refuse(model.edge(place->first, place->second), "does not rest on the trees before it");
  return model;
}

std::optional<VineModel> reordered_to_end_with(const VineModel& model, std::span<const int> last) {
  // Independent trees at the end constrain the order, and add nothing to the distribution.
  const auto is_independent = [](const VineModel::Cell& cell) {
    return PairAccess::constants(cell.pair).family == INDEP_FAMILY;
  };
  int trees = static_cast<int>(model.trees.size());
  while (trees > 0 && std::ranges::all_of(model.trees[trees - 1], is_independent)) --trees;
  std::vector<Edge> edges;
  for (int tree = 0; tree < trees; ++tree) {
    for (int column = 0; column < std::ssize(model.trees[tree]); ++column)
      edges.push_back(model.edge(tree, column));
  }
  VineModel reordered = model_of(model.variables(), edges, moved_to_end(model.order, last));
  return reordered.ends_with(last) ? std::optional(std::move(reordered)) : std::nullopt;
}

std::vector<int> moved_to_end(std::vector<int> order, std::span<const int> last) {
  std::ranges::stable_partition(order, [&](int variable) { return std::ranges::count(last, variable) == 0; });
  return order;
}

}  // namespace isokern::detail
