#include "ops/copula/fit/dissmann.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "core/placement.hpp"
#include "ops/copula/kernels/batch.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/ranks/weighted_tau.hpp"

namespace isokern::detail {
namespace {

using copula::Edge;

/// One variable of a node of the tree, given all its others. It is an argument of an edge that meets the node
/// where they share a node of the tree before.
struct ConditionalMargin {
  int node;
  int variable;
  uint32_t column;
  std::vector<int> given;
};

/// The margins at each node of the tree before. By the proximity condition, any two at one may be joined.
using Neighbourhoods = std::vector<std::vector<ConditionalMargin>>;

struct CandidateEdge {
  const ConditionalMargin* first;
  const ConditionalMargin* second;
  bool is_among_given = false;
  double tau = 0;
  /// Of the rows that have both.
  double share = 1;

  auto precedence() const {
    return std::tuple(!is_among_given, std::isnan(tau) ? 0 : -std::abs(tau) * std::sqrt(share),
                      first->variable, second->variable);
  }
};

std::vector<CandidateEdge> candidate_edges(const Neighbourhoods& neighbourhoods,
                                           const TreeConstraints& constraints, size_t tree) {
  std::map<std::pair<int, int>, const std::vector<int>*> prescribed;
  for (const Edge& edge : constraints.structure) {
    if (edge.given.size() == tree) prescribed[std::minmax(edge.first, edge.second)] = &edge.given;
  }
  const auto is_allowed = [&](const ConditionalMargin& first, const ConditionalMargin& second) {
    if (prescribed.empty()) return true;
    const auto found = prescribed.find({first.variable, second.variable});
    return found != prescribed.end() && *found->second == first.given;
  };
  const auto is_given = [&](int variable) { return std::ranges::count(constraints.given, variable) > 0; };
  std::vector<CandidateEdge> candidates;
  for (const std::vector<ConditionalMargin>& margins : neighbourhoods) {
    for (const ConditionalMargin& first : margins) {
      const bool has_only_given = is_given(first.variable) && std::ranges::all_of(first.given, is_given);
      for (const ConditionalMargin& second : margins) {
        if (first.variable < second.variable && is_allowed(first, second))
          candidates.push_back({&first, &second, has_only_given && is_given(second.variable)});
      }
    }
  }
  return candidates;
}

void find_taus(const Device& device, const Array& values, const Columns& columns,
               std::span<CandidateEdge> candidates) {
  std::vector<ColumnPair> pairs;
  for (const CandidateEdge& each : candidates) pairs.emplace_back(each.first->column, each.second->column);
  if (columns.weights.empty() && !columns.has_nan) {
    const std::vector<double> taus = taus_of(device, values, pairs);
    for (size_t k = 0; k < candidates.size(); ++k) candidates[k].tau = taus[k];
    return;
  }
  const std::vector<WeightedTau> taus = weighted_taus_of(device, values, columns.weights, pairs);
  for (size_t k = 0; k < candidates.size(); ++k) {
    candidates[k].tau = taus[k].tau;
    candidates[k].share = taus[k].share;
  }
}

/// By Kruskal's method.
std::vector<CandidateEdge> maximum_spanning_tree(std::vector<CandidateEdge> candidates, int nodes) {
  std::ranges::sort(candidates, {}, &CandidateEdge::precedence);
  std::vector<int> component(nodes);
  std::iota(component.begin(), component.end(), 0);
  std::vector<CandidateEdge> tree;
  for (const CandidateEdge& candidate : candidates) {
    const int kept = component[candidate.first->node];
    const int merged = component[candidate.second->node];
    if (kept == merged) continue;
    std::ranges::replace(component, merged, kept);
    tree.push_back(candidate);
  }
  return tree;
}

std::vector<int> with_variable(std::vector<int> variables, int added) {
  variables.insert(std::ranges::lower_bound(variables, added), added);
  return variables;
}

double* column_at(const Array& columns, int64_t index) {
  return columns.data<double>() + index * columns.shape()[1];
}

Array vector_at(const Array& columns, int64_t index) {
  return columns.slice(index, index + 1).reshape({columns.shape()[1]});
}

bool is_discrete_edge(const Columns& columns, const Edge& edge) {
  return columns.is_discrete[edge.first] || columns.is_discrete[edge.second];
}

/// The columns that have the left limits of an edge's arguments.
std::array<int64_t, 2> left_columns_of(const Columns& columns, const Edge& edge, ColumnPair arguments) {
  return {arguments.first + (columns.is_discrete[edge.first] ? columns.count() : 0),
          arguments.second + (columns.is_discrete[edge.second] ? columns.count() : 0)};
}

/// Edge k leaves its first variable given all the others in column 2 k, and its second in the next. The
/// variable is read from `ends` if there are any, and what is given always from the values.
Array conditionals_of(const FitControls& controls, std::span<const ColumnPair> arguments,
                      std::span<const Edge> edges, const Columns& columns, const Array* ends = nullptr) {
  const int64_t rows = columns.values.shape()[1];
  const int64_t count = 2 * std::ssize(edges);
  Array next = Array::empty({columns.has_left_limits() ? 2 * count : count, rows}, DType::float64,
                            memory_of(controls.device));
  const Clip clip = ends != nullptr ? kBoundsClip : controls.clip;
  for (const int side : {0, 1}) {
    const Array& firsts = side == 0 && ends != nullptr ? *ends : columns.values;
    const Array& seconds = side == 1 && ends != nullptr ? *ends : columns.values;
    PairBatch continuous(false, clip);
    PairBatch discrete(true, clip);
    for (int64_t k = 0; k < std::ssize(edges); ++k) {
      BatchItem item{.count = rows,
                     .first = column_at(firsts, arguments[k].first),
                     .second = column_at(seconds, arguments[k].second),
                     .result = column_at(next, 2 * k + side)};
      const bool is_discrete = is_discrete_edge(columns, edges[k]);
      if (is_discrete) {
        const auto [first_left, second_left] = left_columns_of(columns, edges[k], arguments[k]);
        item.first_left = column_at(firsts, first_left);
        item.second_left = column_at(seconds, second_left);
        item.result_left = column_at(next, count + 2 * k + side);
      }
      (is_discrete ? discrete : continuous)
          .add(PairAccess::constants(edges[k].pair), side == 0 ? GIVE_HFUNC2 : GIVE_HFUNC1, item);
    }
    continuous.run(controls.device, rows, firsts, seconds, next);
    discrete.run(controls.device, rows, firsts, seconds, next);
  }
  return next;
}

/// From the columns of one tree to those of the next.
void condition(const FitControls& controls, std::span<const ColumnPair> arguments,
               std::span<const Edge> edges, Columns& columns) {
  if (columns.bounds) {
    for (Array& ends : *columns.bounds) ends = conditionals_of(controls, arguments, edges, columns, &ends);
  }
  columns.values = conditionals_of(controls, arguments, edges, columns);
}

PairSample sample_of(const Columns& columns, const Edge& edge, ColumnPair arguments, double tau = NAN) {
  PairSample sample{.first = vector_at(columns.values, arguments.first),
                    .second = vector_at(columns.values, arguments.second),
                    .tau = tau,
                    .is_tied = columns.is_tied[edge.first] || columns.is_tied[edge.second],
                    .weights = columns.weights,
                    .may_have_nan = columns.has_nan};
  if (sample.is_tied && columns.bounds) {
    const auto bounds_of = [&ends = *columns.bounds](uint32_t column) {
      return Bounds{vector_at(ends[0], column), vector_at(ends[1], column)};
    };
    sample.bounds = {bounds_of(arguments.first), bounds_of(arguments.second)};
  }
  if (is_discrete_edge(columns, edge)) {
    const auto [first_left, second_left] = left_columns_of(columns, edge, arguments);
    sample.left_limits = {vector_at(columns.values, first_left), vector_at(columns.values, second_left)};
    sample.has_sure_sign = edge.given.empty();
  }
  return sample;
}

}  // namespace

std::vector<copula::Pair> pairs_of(std::span<const Edge> edges) {
  std::vector<copula::Pair> pairs(edges.size());
  std::ranges::transform(edges, pairs.begin(), &Edge::pair);
  return pairs;
}

Trees select_trees(const FitControls& controls, const TreeConstraints& constraints, const Array& observed,
                   Columns columns, std::span<const Edge> first_tree, FunctionRef<void(double)> progress) {
  const auto variables = static_cast<int>(columns.count());
  const int trees = constraints.trees;
  const double all_edges = trees * (2.0 * variables - trees - 1) / 2;
  Neighbourhoods neighbourhoods(1);
  for (int variable = 0; variable < variables; ++variable)
    neighbourhoods[0].push_back({variable, variable, static_cast<uint32_t>(variable), {}});

  Trees selected;
  for (int tree = 0; tree < trees; ++tree) {
    const int nodes = variables - tree;
    const auto done = static_cast<double>(selected.edges.size());
    std::vector<CandidateEdge> candidates = candidate_edges(neighbourhoods, constraints, tree);
    // Tau-b allows for ties, and is surer without the noise of their jitter.
    find_taus(controls.device, (tree == 0 ? observed : columns.values).slice(0, columns.count()), columns,
              candidates);
    std::vector<PairSample> samples;
    Neighbourhoods next(nodes);
    for (const CandidateEdge& chosen : maximum_spanning_tree(std::move(candidates), nodes)) {
      const ConditionalMargin& first = *chosen.first;
      const ConditionalMargin& second = *chosen.second;
      const auto k = static_cast<int>(samples.size());
      const auto column = static_cast<uint32_t>(2 * k);
      selected.edges.push_back({first.variable, second.variable, first.given});
      selected.arguments.emplace_back(first.column, second.column);
      samples.push_back(sample_of(columns, selected.edges.back(), selected.arguments.back(), chosen.tau));
      next[second.node].push_back({k, first.variable, column, with_variable(first.given, second.variable)});
      next[first.node].push_back(
          {k, second.variable, column + 1, with_variable(first.given, first.variable)});
    }
    const std::vector<copula::Pair> pairs = tree == 0 && !first_tree.empty()
                                                ? pairs_of(first_tree)
                                                : select_pairs(controls, samples, [&](double share) {
                                                    progress((done + share * (nodes - 1)) / all_edges);
                                                  });
    const std::span edges = std::span(selected.edges).last(nodes - 1);
    for (size_t k = 0; k < edges.size(); ++k) edges[k].pair = pairs[k];
    if (tree + 1 < trees) condition(controls, std::span(selected.arguments).last(nodes - 1), edges, columns);
    neighbourhoods = std::move(next);
  }
  return selected;
}

void revise_trees(const FitControls& controls, Columns columns, Trees& trees, Revision revision) {
  for (size_t first = 0, count = columns.count() - 1; first < trees.edges.size(); first += count, --count) {
    const std::span edges = std::span(trees.edges).subspan(first, count);
    const std::span arguments = std::span(trees.arguments).subspan(first, count);
    std::vector<PairSample> samples;
    samples.reserve(count);
    for (size_t k = 0; k < count; ++k) samples.push_back(sample_of(columns, edges[k], arguments[k]));
    const std::vector<copula::Pair> pairs = revision(samples, edges);
    for (size_t k = 0; k < count; ++k) edges[k].pair = pairs[k];
    if (first + count < trees.edges.size()) condition(controls, arguments, edges, columns);
  }
}

}  // namespace isokern::detail
