#pragma once

#include <vector>

#include "ops/selftest/samples.hpp"

namespace isokern::detail {

/// Sorts and selections of floats with ties, both zeros and NaNs. They do no float arithmetic.
std::vector<Sample> order_samples();

std::vector<Sample> quantile_samples(DType real);

}  // namespace isokern::detail
