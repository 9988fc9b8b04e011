#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ops/copula/families/constants.hpp"
#include "ops/copula/fit/likelihood.hpp"

namespace isokern::detail {

struct Estimate {
  std::vector<double> parameters;
  double log_likelihood = 0;
};

/// Looks for the most likely parameters of one family and rotation. It asks for likelihoods and is told them,
/// so that one launch can serve many searches.
class Search {
 public:
  virtual ~Search() = default;

  /// The copulas to try next. There are none once it has ended.
  virtual std::vector<PairConstants> trials() = 0;
  virtual void tell(std::span<const double> log_likelihoods) = 0;
  virtual Estimate result() const = 0;
};

/// Within the bounds for fits, of any family but independence and TLL. One after Joe's starts from `tau`.
std::unique_ptr<Search> search_for(copula::Family family, int rotation, const Likelihood& likelihood,
                                   double tau);

/// Tries this copula alone.
std::unique_ptr<Search> search_at(const copula::Pair& pair);

}  // namespace isokern::detail
