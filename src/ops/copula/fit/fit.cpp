#include "ops/copula/fit/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/placement.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/copula/families/families.hpp"
#include "ops/copula/fit/ties.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/tuning.hpp"
#include "ops/copula/work.hpp"

namespace isokern {
namespace detail {
namespace {

using copula::Edge;

/// The latent values of tied numbers, and the other numbers as they are.
Columns latent_columns(const FitControls& controls, const JitteredTies& ties) {
  const std::vector<bool> is_tied = ties.flags();
  return {columns_of(ties.table()).to(memory_of(controls.device)), std::vector<bool>(is_tied.size()),
          is_tied};
}

void draw_latent(const FitControls& controls, JitteredTies& ties, const Trees& trees, int steps) {
  if (std::ranges::all_of(trees.edges, [](const Edge& edge) { return edge.pair.parameters().empty(); }))
    return;
  const copula::Vine vine(static_cast<int>(ties.table().shape()[1]), trees.edges);
  for (int step = 0; step < steps; ++step) {
    ties.move_towards([&](const Array& table, const Array& out) {
      vine.log_pdf(table, {controls.clip.least, controls.device, out});
    });
  }
}

void fit_to_latent(const FitControls& controls, const JitteredTies& ties, Trees& trees,
                   bool keeps_first_tree) {
  revise_trees(controls, latent_columns(controls, ties), trees,
               [&](std::span<const PairSample> samples, std::span<const Edge> edges) {
                 return keeps_first_tree && edges[0].given.empty() ? pairs_of(edges)
                                                                   : refit_pairs(controls, samples, edges);
               });
}

/// By turns, the latent values are drawn from the vine and its parameters are fitted to them.
void stochastic_em(const FitControls& controls, JitteredTies& ties, Trees& trees, bool keeps_first_tree,
                   FunctionRef<void(double)> progress) {
  const int rounds =
      tuning::kLeastEmRounds + static_cast<int>(tuning::kEmRoundsIfAllTie * ties.greatest_share());
  for (int round = 0; round < rounds; ++round) {
    draw_latent(controls, ties, trees, tuning::kMetropolisStepsPerRound);
    fit_to_latent(controls, ties, trees, keeps_first_tree);
    progress((round + 1.0) / rounds);
  }
}

/// Whether two edges that meet imply a clear dependence between their far ends, and the table has the
/// opposite sign. So it is with columns that exclude each other: no later tree can make up for such edges.
bool is_contradicted(const FitControls& controls, const Array& columns, std::span<const Edge> first_tree) {
  std::vector<std::vector<std::pair<int, double>>> neighbours(columns.shape()[0]);
  std::vector<ColumnPair> far_ends;
  std::vector<double> implied;
  for (const Edge& edge : first_tree) {
    const double tau = edge.pair.tau();
    for (const auto& [middle, end] :
         {std::pair(edge.first, edge.second), std::pair(edge.second, edge.first)}) {
      for (const auto& [other_end, other_tau] : neighbours[middle]) {
        if (std::abs(tau * other_tau) < tuning::kClearTau) continue;
        far_ends.emplace_back(end, other_end);
        implied.push_back(tau * other_tau);
      }
      neighbours[middle].emplace_back(end, tau);
    }
  }
  if (far_ends.empty()) return false;
  return !std::ranges::equal(taus_of(controls.device, columns, far_ends), implied,
                             [](double seen, double tau) { return seen * tau >= 0; });
}

Trees fit_tied_trees(const FitControls& controls, const TreeConstraints& constraints, const Array& columns,
                     JitteredTies& ties, FunctionRef<void(double)> progress) {
  const auto ranges = [&] {
    Columns latent = latent_columns(controls, ties);
    latent.bounds = ties.bounds(columns);
    return latent;
  };
  if (constraints.trees <= 1) return select_trees(controls, constraints, columns, ranges(), {}, progress);

  const auto stage = [&](int index) { return [=](double share) { progress((index + share) / 5); }; };
  Trees trees =
      select_trees(controls, {1, constraints.structure, constraints.given}, columns, ranges(), {}, stage(0));
  const size_t first_edges = trees.edges.size();
  // If it is not kept, its parameters start weak and grow along with those of the other trees.
  const bool keeps_first_tree = !is_contradicted(controls, columns, trees.edges);
  if (keeps_first_tree) {
    draw_latent(controls, ties, trees, tuning::kFirstMetropolisSteps);
  } else {
    fit_to_latent(controls, ties, trees, false);
  }
  // The later trees are conditional on the latent values, which a cheap draft of the whole vine therefore
  // settles.
  trees = select_trees(controls, constraints, columns, latent_columns(controls, ties), trees.edges, stage(1));
  stochastic_em(controls, ties, trees, keeps_first_tree, stage(2));
  trees = select_trees(controls, constraints, columns, ranges(), std::span(trees.edges).first(first_edges),
                       stage(3));
  if (!keeps_first_tree) {
    fit_to_latent(controls, ties, trees, false);
    stochastic_em(controls, ties, trees, false, stage(4));
  }
  progress(1);
  return trees;
}

/// The columns with each heavily tied variable as a discrete one, whose intervals are its ranges of ranks.
Columns with_ties_as_discrete(const FitData& data, const JitteredTies& ties, Columns columns) {
  const int64_t count = data.variables();
  const auto [lows, highs] = ties.bounds(data.columns.slice(0, count));
  const Array values = Array::empty({2 * count, data.rows()}, DType::float64);
  copy(values.slice(0, count), highs);
  copy(values.slice(count, 2 * count), lows);
  columns.is_tied = ties.flags();
  for (int64_t k = 0; k < count; ++k) {
    if (data.is_discrete[k])
      copy(values.slice(count + k, count + k + 1), data.columns.slice(count + k, count + k + 1));
    if (columns.is_tied[k]) columns.is_discrete[k] = true;
  }
  columns.values = values.to(columns.values.device());
  return columns;
}

Trees fit_trees(const FitControls& controls, const TreeConstraints& constraints, const FitData& data,
                FunctionRef<void(double)> progress) {
  JitteredTies ties(data.columns.slice(0, data.variables()), data.is_discrete);
  const Columns observed{.values = data.columns.to(memory_of(controls.device)),
                         .is_discrete = data.is_discrete,
                         .is_tied = std::vector<bool>(data.variables()),
                         .weights = data.weights,
                         .has_nan = data.has_nan};
  if (ties.empty()) return select_trees(controls, constraints, observed.values, observed, {}, progress);
  // The draws of latent values need the density of whole continuous rows.
  Trees trees = data.is_plain() ? fit_tied_trees(controls, constraints, observed.values, ties, progress)
                                : select_trees(controls, constraints, observed.values,
                                               with_ties_as_discrete(data, ties, observed), {}, progress);
  revise_trees(controls, observed, trees,
               [&](std::span<const PairSample> samples, std::span<const Edge> edges) {
                 return summarise_pairs(controls, samples, edges);
               });
  return trees;
}

void warn_of_few_rows(std::span<const Edge> edges, const FitData& data, const FitReports& reports) {
  const auto lacks_rows = [&](const Edge& edge) {
    return edge.pair.fitted().value_or(copula::FitSummary()).observations <
           std::min(data.rows(), tuning::kLeastCompleteRows);
  };
  const auto first = std::ranges::find_if(edges, lacks_rows);
  if (first == edges.end() || !reports.on_warning) return;
  reports.on_warning(
      fmt::format("edges with fewer than {} complete rows are taken as independent: {} of {}, of which the "
                  "first joins {} and {}",
                  std::min(data.rows(), tuning::kLeastCompleteRows), std::ranges::count_if(edges, lacks_rows),
                  edges.size(), reports.column_label(first->first), reports.column_label(first->second)));
}

}  // namespace

std::vector<Edge> fit_edges(const FitControls& controls, const TreeConstraints& constraints,
                            const FitData& data, const FitReports& reports) {
  std::vector<Edge> edges;
  with_standard_floats([&] { edges = fit_trees(controls, constraints, data, reports.progress).edges; });
  warn_of_few_rows(edges, data, reports);
  return edges;
}

}  // namespace detail

namespace copula {

using namespace detail;

Pair Pair::fit(const Array& u1, const Array& u2, const PairFitOptions& options) {
  for (const int rotation : options.rotations) expect_valid_rotation(Family::clayton, rotation);
  const FitControls controls{
      options.families, options.rotations, options.criterion, clip_of("fit", options.clip_eps),
      wide_device(options.device, u1.device(), fit_work(u1.size(), 2, 1, options.families))};
  std::vector<Array> columns = {u1, u2};
  std::array<uint32_t, 2> left_columns = {0, 1};
  for (const size_t side : {0, 1}) {
    if (const std::optional<Array>& left = options.left_limits.at(side)) {
      left_columns.at(side) = columns.size();
      columns.push_back(*left);
    }
  }
  for (const Array& column : columns) expect_two_vectors("fit", spec_of(u1), spec_of(column));
  const Array table = Array::empty({std::ssize(columns), u1.size()}, DType::float64);
  for (int64_t k = 0; k < std::ssize(columns); ++k) copy(table.slice(k, k + 1), columns_of(columns[k]));
  const auto label = [](int64_t column) { return fmt::format("u{}", column + 1); };
  const auto progress = [](double) {};
  const FitReports reports{label, options.on_warning, progress};
  return fit_edges(controls, {1}, FitData(table, left_columns, options.weights, reports), reports)[0].pair;
}

}  // namespace copula
}  // namespace isokern
