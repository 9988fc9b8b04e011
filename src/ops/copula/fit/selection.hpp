#pragma once

#include <span>
#include <vector>

#include "isokern/copula/vine.hpp"
#include "isokern/detail/function_ref.hpp"
#include "ops/copula/fit/sample.hpp"

namespace isokern::detail {

struct FitControls {
  /// None means the parametric ones.
  std::vector<copula::Family> families;
  std::vector<int> rotations;
  copula::Criterion criterion;
  Clip clip;
  Device device;
};

/// The best candidate for each sample. `progress` hears on the caller's thread what share is done.
std::vector<copula::Pair> select_pairs(const FitControls& controls, std::span<const PairSample> samples,
                                       FunctionRef<void(double)> progress);

/// For each sample, the most likely copula of the family and rotation that its edge has.
std::vector<copula::Pair> refit_pairs(const FitControls& controls, std::span<const PairSample> samples,
                                      std::span<const copula::Edge> edges);

/// The edges' copulas, each with the log-likelihood of its sample.
std::vector<copula::Pair> summarise_pairs(const FitControls& controls, std::span<const PairSample> samples,
                                          std::span<const copula::Edge> edges);

}  // namespace isokern::detail
