#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "isokern/copula/vine.hpp"
#include "ops/copula/fit/selection.hpp"

namespace isokern::detail {

/// How a fit speaks to its caller.
struct FitReports {
  FunctionRef<std::string(int64_t)> column_label;
  /// It may be empty.
  std::function<void(const std::string&)> on_warning;
  FunctionRef<void(double)> progress;
};

/// The edges of the first `trees` trees, for the contiguous rows of a float64 matrix. Throws InvalidArgument
/// unless each has two numbers or more, and all lie from 0 to 1. Warns of those that are constant.
std::vector<copula::Edge> fit_edges(const Selection& selection, const Array& columns, int trees,
                                    const FitReports& reports);

}  // namespace isokern::detail
