#pragma once

#include "isokern/copula/pair.hpp"
#include "ops/copula/fit/selection.hpp"

namespace isokern::detail {

struct Estimate {
  std::vector<double> parameters;
  double log_likelihood = 0;
};

/// The maximum of the likelihood within the family's bounds for fits.
Estimate estimate(const Device& device, const PairSample& sample, const Clip& clip, copula::Family family,
                  int rotation);

/// The sum of the log densities, each averaged over its row's ranges if it has any.
double log_likelihood_of(const Device& device, const PairSample& sample, const Clip& clip, const Law& law);

}  // namespace isokern::detail
