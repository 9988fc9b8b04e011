#pragma once

#include <vector>

#include "ops/selftest/samples.hpp"

namespace isokern::detail {

/// Products whose chains make a ragged tree, on generated host arrays of one dtype.
std::vector<Sample> product_samples(DType dtype);

}  // namespace isokern::detail
