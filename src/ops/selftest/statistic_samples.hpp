#pragma once

#include <vector>

#include "ops/selftest/samples.hpp"

namespace isokern::detail {

std::vector<Sample> statistic_samples(DType real);

}  // namespace isokern::detail
