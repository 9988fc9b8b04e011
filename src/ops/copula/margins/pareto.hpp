#pragma once

#include <span>

#include "isokern/copula/margins.hpp"

namespace isokern::detail {

/// The likeliest generalised Pareto distribution of the numbers' distances from `threshold`, none of which is
/// 0. The shape is at least -1, since below that the likelihood has no bound. It needs standard floats.
copula::ParetoTail fit_pareto(std::span<const double> beyond, double threshold);

}  // namespace isokern::detail
