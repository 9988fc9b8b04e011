#pragma once

#include <vector>

#include "ops/selftest/samples.hpp"

namespace isokern::detail {

/// Fused functions and random numbers without floats.
std::vector<Sample> fused_integer_samples();

/// Fused functions, the mathematics and random numbers in one precision.
std::vector<Sample> fused_samples(DType real);

}  // namespace isokern::detail
