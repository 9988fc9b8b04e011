#pragma once

#include <span>
#include <vector>

#include "ops/copula/ranks/kernels.hpp"

namespace isokern::detail {

struct WeightedTau {
  double tau;
  /// Of the rows that have both numbers.
  double share;
};

/// Kendall's tau-b of each pair of columns over the rows that have no NaN in either. Two rows count with the
/// product of their weights, which are 1 if none are given. The sums are of floats, and are taken on the
/// host.
std::vector<WeightedTau> weighted_taus_of(const Device& device, const Array& columns,
                                          std::span<const double> weights, std::span<const ColumnPair> pairs);

}  // namespace isokern::detail
