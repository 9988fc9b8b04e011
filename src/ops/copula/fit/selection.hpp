#pragma once

#include <span>
#include <vector>

#include "isokern/copula/vine.hpp"
#include "isokern/detail/function_ref.hpp"
#include "ops/copula/kernels/kernels.hpp"

namespace isokern::detail {

/// What it takes for a pair to be independent, if that is a candidate.
enum class Independence : uint8_t {
  by_criterion,
  /// It also wins if it has the lower BIC. Spread ties add noise, which AIC often takes for dependence.
  presumed,
  ruled_out,
};

/// The arguments of one pair copula: contiguous float64 in the device's memory.
struct PairSample {
  double* first;
  double* second;
  int64_t rows;
  double tau;  ///< NaN if one is constant.
  Independence independence = Independence::by_criterion;
};

struct Selection {
  std::vector<copula::Family> families;
  std::vector<int> rotations;
  copula::Criterion criterion;
  Clip clip;
  Device device;
};

/// The best candidate for each sample. `progress` hears on the caller's thread what share is done.
std::vector<copula::Pair> select_pairs(const Selection& selection, std::span<const PairSample> samples,
                                       FunctionRef<void(double)> progress);

/// For each sample, the most likely copula of the family and rotation that its edge has.
std::vector<copula::Pair> refit_pairs(const Selection& selection, std::span<const PairSample> samples,
                                      std::span<const copula::Edge> edges);

}  // namespace isokern::detail
