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

double* column_at(const Array& columns, int64_t index) {
  return columns.data<double>() + index * columns.shape()[1];
}

/// Edge k leaves its first variable given all the others in column 2 k, and its second in the next. The
/// variable is read from `ends` if there are any, and what is given always from `places`.
Array conditionals_of(const Selection& selection, std::span<const ColumnPair> arguments,
                      std::span<const copula::Pair> pairs, const Array& places, const Array* ends = nullptr) {
  const int64_t rows = places.shape()[1];
  Array columns = Array::empty({2 * std::ssize(pairs), rows}, DType::float64, memory_of(selection.device));
  for (int64_t k = 0; k < std::ssize(pairs); ++k) {
    const Law& law = PairAccess::law(pairs[k]);
    const auto constants = uploaded<double>(selection.device, law.constants);
    const auto run = [&](uint32_t task, const Array& firsts, const Array& seconds) {
      kernels_for<CopulaKernels>(selection.device)
          .pair(selection.device, {.rule = law.rule(task),
                                   .clip = ends != nullptr ? kBoundsClip : selection.clip,
                                   .constants = constants.get(),
                                   .count = rows,
                                   .first = column_at(firsts, arguments[k].first),
                                   .second = column_at(seconds, arguments[k].second),
                                   .hfunc1 = task == GIVE_HFUNC2 ? nullptr : column_at(columns, 2 * k + 1),
                                   .hfunc2 = task == GIVE_HFUNC1 ? nullptr : column_at(columns, 2 * k)});
    };
    if (ends == nullptr) {
      run(GIVE_HFUNC1 | GIVE_HFUNC2, places, places);
    } else {
      run(GIVE_HFUNC1, places, *ends);
      run(GIVE_HFUNC2, *ends, places);
    }
  }
  return columns;
}

/// From the columns of one tree to those of the next.
void condition(const Selection& selection, std::span<const ColumnPair> arguments,
               std::span<const copula::Pair> pairs, Columns& columns) {
  if (columns.bounds) {
    for (Array& ends : *columns.bounds)
      ends = conditionals_of(selection, arguments, pairs, columns.places, &ends);
  }
  columns.places = conditionals_of(selection, arguments, pairs, columns.places);
}

PairSample sample_of(const Array& columns, ColumnPair arguments, double tau = NAN) {
  return {column_at(columns, arguments.first), column_at(columns, arguments.second), columns.shape()[1], tau};
}

PairSample sample_of(const Columns& columns, const Link& link) {
  PairSample sample = sample_of(columns.places, {link.first->column, link.second->column}, link.tau);
  sample.is_tied = columns.is_tied[link.first->variable] || columns.is_tied[link.second->variable];
  if (sample.is_tied && columns.bounds) {
    const auto bounds_of = [&ends = *columns.bounds](const Offer* offer) {
      return Bounds{column_at(ends[0], offer->column), column_at(ends[1], offer->column)};
    };
    sample.bounds = {bounds_of(link.first), bounds_of(link.second)};
  }
  return sample;
}

}  // namespace

std::vector<copula::Pair> pairs_of(std::span<const Edge> edges) {
  std::vector<copula::Pair> pairs(edges.size());
  std::ranges::transform(edges, pairs.begin(), &Edge::pair);
  return pairs;
}

Trees select_trees(const Selection& selection, const Array& observed, Columns columns, int trees,
                   std::span<const Edge> first_tree, FunctionRef<void(double)> progress) {
  const auto variables = static_cast<int>(observed.shape()[0]);
  const double all_edges = trees * (2.0 * variables - trees - 1) / 2;
  Junctions junctions(1);
  for (int variable = 0; variable < variables; ++variable)
    junctions[0].push_back({variable, variable, static_cast<uint32_t>(variable), {}});

  Trees selected;
  std::vector<Edge>& edges = selected.edges;
  for (int tree = 0; tree < trees; ++tree) {
    const int nodes = variables - tree;
    // Tau-b allows for ties, and is surer without the noise of their spreading.
    const std::vector<Link> links = heaviest_tree(
        weighed_links(selection.device, junctions, tree == 0 ? observed : columns.places), nodes);
    std::vector<PairSample> samples;
    samples.reserve(links.size());
    for (const Link& link : links) {
      selected.arguments.emplace_back(link.first->column, link.second->column);
      samples.push_back(sample_of(columns, link));
    }
    std::vector<copula::Pair> pairs;
    if (tree == 0 && !first_tree.empty()) {
      pairs = pairs_of(first_tree);
    } else {
      pairs = select_pairs(selection, samples, [&](double share) {
        progress((static_cast<double>(edges.size()) + share * (nodes - 1)) / all_edges);
      });
    }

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
    if (tree + 1 < trees) condition(selection, std::span(selected.arguments).last(nodes - 1), pairs, columns);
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
    if (first + count < trees.edges.size())
      columns = conditionals_of(selection, std::span(trees.arguments).subspan(first, count), pairs, columns);
  }
}

}  // namespace isokern::detail
