#pragma once

#include <span>

#include "isokern/copula/pair.hpp"

// Kendall's tau of unrotated families. The arguments are valid.
namespace isokern::detail {

double tau_of(copula::Family family, std::span<const double> parameters);
/// The first parameter of a family up to Joe's.
double parameter_of(copula::Family family, double tau);

}  // namespace isokern::detail
