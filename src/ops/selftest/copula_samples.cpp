#include "ops/selftest/copula_samples.hpp"

#include <algorithm>
#include <cmath>

#include "isokern/copula/ranks.hpp"
#include "isokern/copula/risk.hpp"
#include "isokern/copula/vine.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/selftest/samples.hpp"

namespace isokern::detail {
namespace {

using copula::Family;
using copula::Pair;

/// Some are far in either tail.
Array extreme_probabilities(int64_t count, DType real, uint64_t seed) {
  Array values = random_probabilities({count}, DType::float64, seed);
  double* u = values.data<double>();
  for (int64_t i = 0; i + 1 < count; i += 8) {
    const int octaves = static_cast<int>(random_bits(seed + 1, i) % 64);
    u[i] = std::ldexp(u[i], -octaves * (i % 64 == 0 ? 15 : 1));
    u[i + 1] = 1 - std::ldexp(u[i + 1], -octaves);
  }
  return real == DType::float32 ? narrowed(values) : values;
}

Array stacked(const std::vector<Array>& parts) {
  Array all = Array::empty({std::ssize(parts), parts[0].size()}, parts[0].dtype());
  for (int64_t k = 0; k < std::ssize(parts); ++k)
    copy(all.slice(k, k + 1), parts[k].reshape({1, parts[k].size()}));
  return all;
}

std::vector<Pair> every_family() {
  return {Pair(Family::student, {0.6, 4.5}), Pair(Family::clayton, {2.5}, 90),
          Pair(Family::gumbel, {1.7}, 180),  Pair(Family::frank, {-6}),
          Pair(Family::joe, {2.2}, 270),     Pair(Family::gaussian, {-0.3})};
}

std::vector<Pair> later_families() {
  std::vector<double> grid(25);
  for (size_t k = 0; k < grid.size(); ++k) grid[k] = 0.25 + static_cast<double>(k * k % 7) / 4;
  return {Pair(Family::bb1, {0.6, 1.8}, 180),    Pair(Family::bb6, {2.1, 1.4}, 90),
          Pair(Family::bb7, {1.7, 2.5}),         Pair(Family::bb8, {3.5, 0.8}, 270),
          Pair(Family::tawn, {0.4, 0.9, 3}, 90), Pair(Family::tll, grid)};
}

Array parameters_of(const copula::Vine& vine) {
  std::vector<double> parameters;
  for (const copula::Edge& edge : vine.edges())
    std::ranges::copy(edge.pair.parameters(), std::back_inserter(parameters));
  return Array::from(parameters);
}

/// The vine of the later families: with `given` and Sobol points, fitted, and with a discrete variable.
std::vector<Sample> later_vine_samples() {
  using copula::VarType;
  const std::vector<Pair> pairs = later_families();
  std::vector<copula::Edge> edges = mixed_vine(4).edges();
  for (size_t k = 0; k < edges.size(); ++k) edges[k].pair = pairs[k];
  const std::vector types = {VarType::discrete, VarType::discrete, VarType::continuous, VarType::continuous};
  const copula::Vine vine(4, edges);
  const auto counts = [=](On on) {
    const Array table = vine.sample(150, {.device = on});
    for (int64_t k = 0; k < table.size(); ++k)
      table.data<double>()[k] = std::floor(table.data<double>()[k] * (k % 4 < 2 ? 5 : 1e6));
    return copula::pseudo_obs(table, {.device = on, .var_types = types});
  };
  const auto fit = [=](On on) {
    return parameters_of(
        copula::Vine::fit(vine.sample(150, {.device = on}), {.truncation = 2, .device = on}));
  };
  const auto grid_fit = [=](On on) {
    return parameters_of(
        copula::Vine::fit(counts(on), {.families = {Family::tll},
                                       .truncation = 1,
                                       .device = on,
                                       .var_types = types,
                                       .weights = random_probabilities({150}, DType::float64, 20)}));
  };
  return {{"vine sample given",
           [=](On on) { return vine.sample(100, {.device = on, .given = {{1, 0.01}}, .qmc = true}); }},
          {"vine discrete",
           [=](On on) { return copula::Vine(4, edges, {}, types).rosenblatt(counts(on), {.device = on}); }},
          {"vine fit of all families", fit},
          {"vine fit of grids", grid_fit}};
}

/// Heavy at one end and bounded at the other, and with gaps.
copula::Margins pareto_margins(On on) {
  Array table = random_probabilities({400, 3}, DType::float64, 18);
  for (double& cell : std::span(table.data<double>(), table.size()))
    cell = cell > 0.9 ? NAN : -1 / std::sqrt(std::sqrt(cell + 0x1p-60));
  return copula::Margins::fit(table, {.tails = copula::Tails::pareto, .device = on});
}

Array margins_both_ways(On on) {
  const copula::Margins margins = pareto_margins(on);
  const Array x =
      margins.quantile(extreme_probabilities(999, DType::float64, 19).reshape({333, 3}), {.device = on});
  return stacked({x, margins.cdf(x, {.device = on})});
}

Array risk_figures(On on) {
  std::vector<double> figures;
  for (const copula::Risk& risk : copula::risk(mixed_vine(3).with_margins(pareto_margins(on)), {2, -1, 3},
                                               {.scenarios = 5000, .device = on})) {
    figures.insert(figures.end(), {risk.value_at_risk, risk.value_at_risk_error, risk.expected_shortfall,
                                   risk.expected_shortfall_error});
  }
  return Array::from(figures);
}

}  // namespace

copula::Vine mixed_vine(int variables) {
  const std::vector<Pair> pairs = every_family();
  std::vector<copula::Edge> edges;
  for (int tree = 0; tree < variables - 1; ++tree) {
    for (int first = 0; first < variables - 1 - tree; ++first) {
      const Pair& model = pairs[edges.size() % pairs.size()];
      const auto nu = model.family() == Family::student ? std::optional(model.parameters()[1]) : std::nullopt;
      copula::Edge& edge = edges.emplace_back(copula::Edge{first, first + tree + 1});
      edge.pair = Pair::from_tau(model.family(), model.tau() / (tree + 1), model.rotation(), nu);
      for (int between = first + 1; between < edge.second; ++between) edge.given.push_back(between);
    }
  }
  return {variables, edges};
}

std::vector<Sample> copula_samples(DType real) {
  const Array u1 = extreme_probabilities(1001, real, 11);
  const Array u2 = extreme_probabilities(1001, real, 13);
  const auto of_each = [=](auto function, const std::vector<Pair>& pairs = every_family()) {
    return [=](On on) {
      std::vector<Array> parts;
      parts.reserve(pairs.size());
      for (const Pair& pair : pairs)
        parts.push_back((pair.*function)(u1, u2, {.clip_eps = 1e-300, .device = on}));
      return stacked(parts);
    };
  };
  std::vector<Sample> samples = {{"gaussian pair",
                                  [=](On on) {
                                    const auto [log_pdf, first, second] =
                                        copula::gaussian_pair(u1, u2, 0.7, {.device = on});
                                    return stacked({log_pdf, first, second});
                                  }},
                                 {"pair log_pdf", of_each(&Pair::log_pdf)},
                                 {"pair hfunc", of_each(&Pair::hfunc1)},
                                 {"pair hinv", of_each(&Pair::hinv2)},
                                 {"pair cdf", of_each(&Pair::cdf)},
                                 {"later pairs' log_pdf", of_each(&Pair::log_pdf, later_families())},
                                 {"later pairs' hfunc", of_each(&Pair::hfunc2, later_families())},
                                 {"later pairs' hinv", of_each(&Pair::hinv1, later_families())},
                                 {"later pairs' cdf", of_each(&Pair::cdf, later_families())}};
  if (real == DType::float32) return samples;

  const copula::Vine vine = mixed_vine(5);
  const Array tied = random_array({300, 3}, DType::uint8, 15);
  const Array rows = random_probabilities({200, 5}, real, 16);
  const auto fit = [=](On on) {
    const std::vector families = {Family::indep,  Family::gaussian, Family::student, Family::clayton,
                                  Family::gumbel, Family::frank,    Family::joe};
    return parameters_of(
        copula::Vine::fit(mixed_vine(3).sample(200, {.device = on}), {.families = families, .device = on}));
  };
  samples.insert(
      samples.end(),
      {{"pseudo_obs", [=](On on) { return copula::pseudo_obs(tied, {.device = on}); }},
       {"kendall_tau", [=](On on) { return copula::kendall_tau_matrix(tied, {.device = on}); }},
       {"empirical_quantile", [=](On on) { return copula::empirical_quantile(u1, u2, {.device = on}); }},
       {"margins", margins_both_ways},
       {"risk", risk_figures},
       {"vine log_pdf", [=](On on) { return vine.log_pdf(rows, {.device = on}); }},
       {"vine rosenblatt", [=](On on) { return vine.rosenblatt(rows, {.device = on}); }},
       {"vine sample", [=](On on) { return vine.sample(200, {.seed = 17, .start = 5, .device = on}); }},
       {"vine fit", fit}});
  std::ranges::move(later_vine_samples(), std::back_inserter(samples));
  return samples;
}

bool is_within_pair_bound(const Array& actual, const Array& expected) {
  return std::ranges::equal(actual.to_vector<float>(), expected.to_vector<float>(),
                            [](float got, float wanted) {
                              return std::abs(got - wanted) <= 1e-4F * std::max(1.0F, std::abs(wanted));
                            });
}

}  // namespace isokern::detail
