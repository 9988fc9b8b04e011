#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "isokern/array.hpp"

namespace isokern::detail {

struct SignalSample {
  std::string_view name;
  std::function<Array(const Device&)> compute;
};

/// Every radix, method and rule that decides bits, on generated host arrays of one precision.
std::vector<SignalSample> signal_samples(DType real);

/// Whether two contiguous float32 signals on the host differ by no more than rounding, in the 2-norm.
bool is_near(const Array& actual, const Array& expected);

}  // namespace isokern::detail
