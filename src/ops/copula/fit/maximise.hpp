#pragma once

#include <span>

#include "isokern/detail/function_ref.hpp"

namespace isokern::detail {

struct Probe {
  double place;
  double height;
};

/// The highest point of `function` between the ends of a rising grid: the grid's best, refined between its
/// neighbours by Brent's method until the place is known to within `tolerance(place)`.
Probe maximise(FunctionRef<double(double)> function, std::span<const double> grid,
               FunctionRef<double(double)> tolerance);

}  // namespace isokern::detail
