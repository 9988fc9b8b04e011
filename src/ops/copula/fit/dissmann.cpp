#include "ops/copula/fit/dissmann.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "core/placement.hpp"
#include "ops/copula/operands.hpp"

namespace isokern::detail {
namespace {

using copula::Edge;

/// What a node of the tree offers to an edge that meets it where it shares a node of the tree before: one of
/// its variables given all its others.
struct Offer {
  int node;
  int variable;
  uint32_t column;
  std::vector<int> given;
};

/// The offers at each node of the tree before. Any two at one may be joined.
using Junctions = std::vector<std::vector<Offer>>;

struct Link {
  const Offer* first;
  const Offer* second;
  double tau = 0;

  auto precedence() const {
    return std::tuple(std::isnan(tau) ? 0 : -std::abs(tau), first->variable, second->variable);
  }
};

std::vector<Link> weighed_links(const Device& device, const Junctions& junctions, const Array& columns) {
  std::vector<Link> links;
  std::vector<ColumnPair> pairs;
  for (const std::vector<Offer>& offers : junctions) {
    for (const Offer& first : offers) {
      for (const Offer& second : offers) {
        if (first.variable >= second.variable) continue;
        links.push_back({&first, &second});
        pairs.emplace_back(first.column, second.column);
      }
    }
  }
  const std::vector<double> taus = taus_of(device, columns, pairs);
  for (size_t k = 0; k < links.size(); ++k) links[k].tau = taus[k];
  return links;
}

/// By Kruskal's method.
std::vector<Link> heaviest_tree(std::vector<Link> links, int nodes) {
  std::ranges::sort(links, {}, &Link::precedence);
  std::vector<int> component(nodes);
  std::iota(component.begin(), component.end(), 0);
  std::vector<Link> tree;
  for (const Link& link : links) {
    const int kept = component[link.first->node];
    const int merged = component[link.second->node];
    if (kept == merged) continue;
    std::ranges::replace(component, merged, kept);
    tree.push_back(link);
  }
  return tree;
}

std::vector<int> with_variable(std::vector<int> variables, int added) {
  variables.insert(std::ranges::lower_bound(variables, added), added);
  return variables;
}

/// Edge k leaves its first variable given all the others in column 2 k, and its second in the next.
Array conditionals_of(const Selection& selection, std::span<const PairSample> samples,
                      std::span<const copula::Pair> pairs) {
  const int64_t rows = samples[0].rows;
  Array columns = Array::empty({2 * std::ssize(samples), rows}, DType::float64, memory_of(selection.device));
  for (int64_t k = 0; k < std::ssize(samples); ++k) {
    const Law& law = PairAccess::law(pairs[k]);
    const auto constants = uploaded<double>(selection.device, law.constants);
    kernels_for<CopulaKernels>(selection.device)
        .pair(selection.device, {.rule = law.rule(GIVE_HFUNC1 | GIVE_HFUNC2),
                                 .clip = selection.clip,
                                 .constants = constants.get(),
                                 .count = rows,
                                 .first = samples[k].first,
                                 .second = samples[k].second,
                                 .hfunc1 = columns.data<double>() + (2 * k + 1) * rows,
                                 .hfunc2 = columns.data<double>() + 2 * k * rows});
  }
  return columns;
}

PairSample sample_of(const Array& columns, ColumnPair arguments, double tau = NAN) {
  const int64_t rows = columns.shape()[1];
  return {columns.data<double>() + arguments.first * rows, columns.data<double>() + arguments.second * rows,
          rows, tau};
}

/// Whatever the ties, the standard error of tau-b between independent columns is at most about rows^(-1/2).
bool shows_dependence(const PairSample& sample) {
  constexpr double kStandardErrors = 3.5;
  return std::abs(sample.tau) * std::sqrt(static_cast<double>(sample.rows)) > kStandardErrors;
}

}  // namespace

Trees select_trees(const Selection& selection, const Array& observed, Array columns,
                   const std::vector<bool>& is_spread, int trees, FunctionRef<void(double)> progress) {
  const auto variables = static_cast<int>(columns.shape()[0]);
  const double all_edges = trees * (2.0 * variables - trees - 1) / 2;
  Junctions junctions(1);
  for (int variable = 0; variable < variables; ++variable)
    junctions[0].push_back({variable, variable, static_cast<uint32_t>(variable), {}});

  Trees selected;
  std::vector<Edge>& edges = selected.edges;
  for (int tree = 0; tree < trees; ++tree) {
    const int nodes = variables - tree;
    // Tau-b allows for ties, and is surer without the noise of their spreading.
    const std::vector<Link> links =
        heaviest_tree(weighed_links(selection.device, junctions, tree == 0 ? observed : columns), nodes);
    std::vector<PairSample> samples;
    samples.reserve(links.size());
    for (const auto& [first, second, tau] : links) {
      selected.arguments.emplace_back(first->column, second->column);
      PairSample& sample = samples.emplace_back(sample_of(columns, selected.arguments.back(), tau));
      if (is_spread[first->variable] || is_spread[second->variable])
        sample.independence =
            tree == 0 && shows_dependence(sample) ? Independence::ruled_out : Independence::presumed;
    }
    const std::vector<copula::Pair> pairs = select_pairs(selection, samples, [&](double share) {
      progress((static_cast<double>(edges.size()) + share * (nodes - 1)) / all_edges);
    });

    Junctions next(nodes);
    for (int k = 0; k < nodes - 1; ++k) {
      const Offer& first = *links[k].first;
      const Offer& second = *links[k].second;
      edges.push_back({first.variable, second.variable, first.given, pairs[k]});
      const auto column = static_cast<uint32_t>(2 * k);
      next[second.node].push_back({k, first.variable, column, with_variable(first.given, second.variable)});
      next[first.node].push_back(
          {k, second.variable, column + 1, with_variable(first.given, first.variable)});
    }
    if (tree + 1 < trees) columns = conditionals_of(selection, samples, pairs);
    junctions = std::move(next);
  }
  return selected;
}

void revise_trees(const Selection& selection, Array columns, Trees& trees, Revision revision) {
  for (size_t first = 0, count = columns.shape()[0] - 1; first < trees.edges.size();
       first += count, --count) {
    std::vector<PairSample> samples;
    samples.reserve(count);
    for (size_t k = 0; k < count; ++k) samples.push_back(sample_of(columns, trees.arguments[first + k]));
    const std::vector<copula::Pair> pairs = revision(samples, std::span(trees.edges).subspan(first, count));
    for (size_t k = 0; k < count; ++k) trees.edges[first + k].pair = pairs[k];
    if (first + count < trees.edges.size()) columns = conditionals_of(selection, samples, pairs);
  }
}

}  // namespace isokern::detail
