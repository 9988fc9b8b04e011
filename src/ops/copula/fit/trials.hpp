#pragma once

#include <span>

#include "isokern/detail/function_ref.hpp"
#include "ops/copula/fit/likelihood.hpp"
#include "ops/copula/fit/search.hpp"

namespace isokern::detail {

struct SearchJob {
  size_t sample;  ///< Among the likelihoods.
  Search* search;
};

/// Takes all searches to their ends. The CPU starts them in this order, and finishes each while its rows are
/// in the cache. A GPU takes the next trials of all searches in one launch. The sums have the same bits
/// either way. `progress` hears on the caller's thread what share is done.
void run_searches(const Device& device, const Clip& clip, std::span<const Likelihood> likelihoods,
                  std::span<const SearchJob> jobs, FunctionRef<void(double)> progress);

}  // namespace isokern::detail
