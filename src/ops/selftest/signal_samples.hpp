#pragma once

#include <vector>

#include "ops/selftest/samples.hpp"

namespace isokern::detail {

/// Every radix, method and rule that decides bits, on generated host arrays of one precision.
std::vector<Sample> signal_samples(DType real);

/// Whether two contiguous float32 signals on the host differ by no more than rounding, in the 2-norm.
bool is_near(const Array& actual, const Array& expected);

}  // namespace isokern::detail
