#pragma once

#include <vector>

#include "ops/selftest/samples.hpp"

namespace isokern::detail {

/// Representations, filters and the simulator.
std::vector<Sample> event_samples();

}  // namespace isokern::detail
