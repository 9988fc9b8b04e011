#include "ops/copula/ranks/weighted_tau.hpp"

#include <algorithm>
#include <cmath>

#include "ops/copula/operands.hpp"
#include "ops/copula/tasks.hpp"
#include "ops/copula/tuning.hpp"

namespace isokern::detail {
namespace {

/// Equal numbers share a level, counted from 1. A NaN has the level 0, and is not in the order.
struct DenseRanks {
  std::vector<int64_t> order;
  std::vector<uint32_t> levels;
  uint32_t highest = 0;
};

DenseRanks dense_ranks_of(std::span<const double> values) {
  DenseRanks ranks{rows_in_order(values), std::vector<uint32_t>(values.size())};
  std::vector<int64_t>& order = ranks.order;
  order.erase(std::ranges::partition_point(order, [&](int64_t row) { return !std::isnan(values[row]); }),
              order.end());
  for_each_polled(0, std::ssize(order), [&](int64_t k) {
    if (k == 0 || values[order[k]] != values[order[k - 1]]) ++ranks.highest;
    ranks.levels[order[k]] = ranks.highest;
  });
  return ranks;
}

/// Goes through the rows in the order of x, with a Fenwick tree of the weight at each level of y that has a
/// lower x.
WeightedTau weighted_tau(const DenseRanks& x, const DenseRanks& y, std::span<const double> weights) {
  std::vector<double> tree(y.highest + 1);
  std::vector<double> at_level(y.highest + 1);
  const auto weight = [&](int64_t row) { return weights.empty() ? 1 : weights[row]; };
  double earlier = 0;
  int64_t entered = 0;
  const auto enter_until = [&](int64_t end) {
    for_each_polled(std::exchange(entered, end), end, [&](int64_t k) {
      const int64_t row = x.order[k];
      if (y.levels[row] == 0) return;
      earlier += weight(row);
      at_level[y.levels[row]] += weight(row);
      for (uint32_t node = y.levels[row]; node <= y.highest; node += node & -node) tree[node] += weight(row);
    });
  };
  double surplus = 0;
  double untied_x = 0;
  int64_t complete = 0;
  for_each_polled(0, std::ssize(x.order), [&](int64_t k) {
    const int64_t row = x.order[k];
    if (x.levels[row] != x.levels[x.order[entered]]) enter_until(k);
    if (y.levels[row] == 0) return;
    double below = 0;
    for (uint32_t node = y.levels[row] - 1; node > 0; node &= node - 1) below += tree[node];
    surplus += weight(row) * (below - (earlier - below - at_level[y.levels[row]]));
    untied_x += weight(row) * earlier;
    ++complete;
  });
  enter_until(std::ssize(x.order));
  double untied_y = 0;
  double lower = 0;
  for (const double level : at_level) untied_y += level * std::exchange(lower, lower + level);
  const double scale = std::sqrt(untied_x * untied_y);
  return {scale > 0 ? std::clamp(surplus / scale, -1.0, 1.0) : NAN,
          static_cast<double>(complete) / static_cast<double>(x.levels.size())};
}

}  // namespace

std::vector<WeightedTau> weighted_taus_of(const Device& device, const Array& columns,
                                          std::span<const double> weights,
                                          std::span<const ColumnPair> pairs) {
  const Array host = columns.to(Device());
  const int64_t rows = host.shape()[1];
  const auto for_each_line = [&](int64_t count, const auto& work) {
    for_each_long_task(threads_for(device, count * rows, tuning::kRanksPerThread), count,
                       [&](int64_t k, int) { work(k); });
  };
  std::vector<DenseRanks> ranks(host.shape()[0]);
  for_each_line(std::ssize(ranks), [&](int64_t k) {
    ranks[k] = dense_ranks_of({host.data<double>() + k * rows, static_cast<size_t>(rows)});
  });
  std::vector<WeightedTau> taus(pairs.size());
  for_each_line(std::ssize(pairs), [&](int64_t k) {
    taus[k] = weighted_tau(ranks[pairs[k].first], ranks[pairs[k].second], weights);
  });
  return taus;
}

}  // namespace isokern::detail
