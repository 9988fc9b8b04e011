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

}  // namespace isokern::detail
