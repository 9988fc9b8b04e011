#pragma once

#include <vector>

#include "isokern/copula/vine.hpp"
#include "ops/selftest/samples.hpp"

namespace isokern::detail {

/// A D-vine that takes the families in turn, with weaker dependence in each tree.
copula::Vine mixed_vine(int variables);

/// Every formula that decides bits, on generated host arrays of one precision.
std::vector<Sample> copula_samples(DType real);

/// Whether two float32 results of pair copulas agree within their stated bound.
bool is_within_pair_bound(const Array& actual, const Array& expected);

}  // namespace isokern::detail
