#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "isokern/copula/pair.hpp"
#include "math/dialect.hpp"

namespace isokern::detail {

namespace dialect {
#include "ops/copula/families/layout.cl"
}

/// A pair copula as the kernels take it. One that is a simpler family's in disguise has that family.
struct PairConstants {
  uint32_t family = INDEP_FAMILY;
  std::vector<double> values;

  dialect::PairOp op(uint32_t task, uint32_t base = 0) const { return {family, task, base, 0}; }
};

/// Of valid parameters. Without `conditionals` a Student copula serves for its density only.
PairConstants pair_constants(copula::Family family, std::span<const double> parameters, int rotation,
                             bool conditionals = true);

/// Changes the correlation of a Gaussian or Student copula, which is cheap beside making one anew.
void set_correlation(PairConstants& constants, double rho);

/// The normal quantile at a point of TLL's grid, and all its points, of which the outermost are moved to 0
/// and 1.
double grid_score(int point, int size);
std::vector<double> grid_points(int size);

struct PairAccess {
  static const PairConstants& constants(const copula::Pair& pair) { return *pair.constants_; }
  /// `degrees_of_freedom` matter only to TLL.
  static copula::Pair made(copula::Family family, std::vector<double> parameters, int rotation,
                           double degrees_of_freedom) {
    copula::Pair pair(family, std::move(parameters), rotation);
    if (family == copula::Family::tll) pair.parameter_count_ = degrees_of_freedom;
    return pair;
  }
  static copula::Pair with_summary(copula::Pair pair, const std::optional<copula::FitSummary>& summary) {
    pair.fitted_ = summary;
    return pair;
  }
};

}  // namespace isokern::detail
