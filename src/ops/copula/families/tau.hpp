#pragma once

#include "isokern/copula/pair.hpp"

// Kendall's tau of unrotated families, to and from their first parameter. Both arguments are valid.
namespace isokern::detail {

double tau_of(copula::Family family, double parameter);
double parameter_of(copula::Family family, double tau);

}  // namespace isokern::detail
