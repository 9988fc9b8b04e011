#include "ops/copula/fit/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/placement.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/copula/families/families.hpp"
#include "ops/copula/fit/dissmann.hpp"
#include "ops/copula/fit/likelihood.hpp"
#include "ops/copula/fit/ties.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/work.hpp"

namespace isokern {
namespace detail {
namespace {

using copula::Edge;

void check_observations(const Array& columns, const FitReports& reports) {
  const int64_t rows = columns.shape()[1];
  if (rows < 2) throw InvalidArgument(fmt::format("fit: needs at least 2 rows, not {}", rows));
  for (int64_t column = 0; column < columns.shape()[0]; ++column) {
    const std::span<const double> values(columns.data<double>() + column * rows, rows);
    const auto bad = std::ranges::find_if_not(values, [](double u) { return u >= 0 && u <= 1; });
    if (bad != values.end()) {
      throw InvalidArgument(fmt::format(
          "fit: {} is {} in row {}; {}", reports.column_label(column),
          std::isnan(*bad) ? "NaN" : fmt::to_string(*bad), bad - values.begin(),
          std::isnan(*bad) ? "drop such rows" : "the numbers must lie in [0, 1], as pseudo_obs makes them"));
    }
    if (reports.on_warning && std::ranges::count(values, values[0]) == rows)
      reports.on_warning(
          fmt::format("{} is constant, and is taken as independent", reports.column_label(column)));
  }
}

Array spread_columns(const Selection& selection, const SpreadTies& ties) {
  return columns_of(ties.table()).to(memory_of(selection.device));
}

void draw_places(const Selection& selection, SpreadTies& ties, const Trees& trees, int steps) {
  if (std::ranges::all_of(trees.edges, [](const Edge& edge) { return edge.pair.parameters().empty(); }))
    return;
  const copula::Vine vine(static_cast<int>(ties.table().shape()[1]), trees.edges);
  for (int step = 0; step < steps; ++step) {
    ties.move_towards([&](const Array& table, const Array& out) {
      vine.log_pdf(table, {selection.clip.least, selection.device, out});
    });
  }
}

void fit_to_places(const Selection& selection, const SpreadTies& ties, Trees& trees, bool keeps_first_tree) {
  revise_trees(selection, spread_columns(selection, ties), trees,
               [&](std::span<const PairSample> samples, std::span<const Edge> edges) {
                 return keeps_first_tree && edges[0].given.empty() ? pairs_of(edges)
                                                                   : refit_pairs(selection, samples, edges);
               });
}

/// Stochastic EM: by turns, the places are drawn from the vine and its parameters are fitted to them.
void settle(const Selection& selection, SpreadTies& ties, Trees& trees, bool keeps_first_tree,
            FunctionRef<void(double)> progress) {
  constexpr int kStepsPerRound = 2;
  // The more the ties hide, the less a round gains.
  const int rounds = 4 + static_cast<int>(16 * ties.greatest_share());
  for (int round = 0; round < rounds; ++round) {
    draw_places(selection, ties, trees, kStepsPerRound);
    fit_to_places(selection, ties, trees, keeps_first_tree);
    progress((round + 1.0) / rounds);
  }
}

/// Whether two edges that meet imply a clear dependence between their far ends, and the table has the
/// opposite sign. So it is with columns that exclude each other: no later tree can make up for such edges.
bool is_contradicted(const Selection& selection, const Array& columns, std::span<const Edge> first_tree) {
  constexpr double kClearTau = 0.1;
  std::vector<std::vector<std::pair<int, double>>> neighbours(columns.shape()[0]);
  std::vector<ColumnPair> far_ends;
  std::vector<double> implied;
  for (const Edge& edge : first_tree) {
    const double tau = edge.pair.tau();
    for (const auto& [middle, end] :
         {std::pair(edge.first, edge.second), std::pair(edge.second, edge.first)}) {
      for (const auto& [other_end, other_tau] : neighbours[middle]) {
        if (std::abs(tau * other_tau) < kClearTau) continue;
        far_ends.emplace_back(end, other_end);
        implied.push_back(tau * other_tau);
      }
      neighbours[middle].emplace_back(end, tau);
    }
  }
  if (far_ends.empty()) return false;
  return !std::ranges::equal(taus_of(selection.device, columns, far_ends), implied,
                             [](double seen, double tau) { return seen * tau >= 0; });
}

/// Gives each edge the log-likelihood of these columns.
void summarise(const Selection& selection, const Array& columns, Trees& trees) {
  revise_trees(selection, columns, trees,
               [&](std::span<const PairSample> samples, std::span<const Edge> edges) {
                 std::vector<copula::Pair> pairs;
                 for (size_t k = 0; k < edges.size(); ++k) {
                   const copula::Pair& pair = edges[k].pair;
                   const double total =
                       log_likelihood_of(selection.device, samples[k], selection.clip, PairAccess::law(pair));
                   pairs.push_back(PairAccess::with_summary(
                       pair, copula::FitSummary{samples[k].rows, parameter_count(pair.family()), total}));
                 }
                 return pairs;
               });
}

Trees fit_tied_trees(const Selection& selection, const Array& columns, SpreadTies& ties, int count,
                     FunctionRef<void(double)> progress) {
  constexpr int kFirstSteps = 8;
  const auto places = [&] { return Columns{spread_columns(selection, ties), ties.flags()}; };
  const auto ranges = [&] {
    return Columns{spread_columns(selection, ties), ties.flags(), ties.bounds(columns)};
  };
  if (count <= 1) return select_trees(selection, columns, ranges(), count, {}, progress);

  const auto stage = [&](int index) { return [=](double share) { progress((index + share) / 5); }; };
  Trees trees = select_trees(selection, columns, ranges(), 1, {}, stage(0));
  const size_t first_edges = trees.edges.size();
  // If it is not kept, its parameters start weak and grow along with those of the other trees.
  const bool keeps_first_tree = !is_contradicted(selection, columns, trees.edges);
  if (keeps_first_tree) {
    draw_places(selection, ties, trees, kFirstSteps);
  } else {
    fit_to_places(selection, ties, trees, false);
  }
  // The later trees are conditional on the places, which a cheap draft of the whole vine therefore settles.
  trees = select_trees(selection, columns, places(), count, trees.edges, stage(1));
  settle(selection, ties, trees, keeps_first_tree, stage(2));
  trees =
      select_trees(selection, columns, ranges(), count, std::span(trees.edges).first(first_edges), stage(3));
  if (!keeps_first_tree) {
    fit_to_places(selection, ties, trees, false);
    settle(selection, ties, trees, false, stage(4));
  }
  progress(1);
  return trees;
}

Trees fit_trees(const Selection& selection, const Array& columns, SpreadTies ties, int count,
                FunctionRef<void(double)> progress) {
  if (ties.empty()) return select_trees(selection, columns, {columns, ties.flags()}, count, {}, progress);
  Trees trees = fit_tied_trees(selection, columns, ties, count, progress);
  summarise(selection, columns, trees);
  return trees;
}

}  // namespace

std::vector<Edge> fit_edges(const Selection& selection, const Array& columns, int trees,
                            const FitReports& reports) {
  const Array host = columns.to(Device());
  check_observations(host, reports);
  std::vector<Edge> edges;
  with_standard_floats([&] {
    edges = fit_trees(selection, columns.to(memory_of(selection.device)), SpreadTies(host), trees,
                      reports.progress)
                .edges;
  });
  return edges;
}

}  // namespace detail

namespace copula {

using namespace detail;

Pair Pair::fit(const Array& u1, const Array& u2, const PairFitOptions& options) {
  for (const int rotation : options.rotations) expect_valid_rotation(Family::clayton, rotation);
  const Selection selection{options.families, options.rotations, options.criterion,
                            clip_of("fit", options.clip_eps),
                            wide_device(options.device, u1.device(), fit_work(u1.size(), 2, 1))};
  expect_two_vectors("fit", spec_of(u1), spec_of(u2));
  const Array columns = joined_columns(columns_of(u1), columns_of(u2), selection.device);
  const auto label = [](int64_t column) { return fmt::format("u{}", column + 1); };
  return fit_edges(selection, columns, 1, {label, options.on_warning, [](double) {}})[0].pair;
}

}  // namespace copula
}  // namespace isokern
