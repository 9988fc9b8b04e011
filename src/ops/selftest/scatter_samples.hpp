#pragma once

#include <vector>

#include "ops/selftest/samples.hpp"

namespace isokern::detail {

/// WebGPU has their bits too.
std::vector<Sample> scatter_samples();

}  // namespace isokern::detail
