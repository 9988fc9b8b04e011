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

/// A pair copula as the kernels take it.
struct Law {
  uint32_t family = INDEP_FAMILY;
  std::vector<double> constants;

  dialect::Rule rule(uint32_t task, uint32_t place = 0) const { return {family, task, place, 0}; }
};

/// Of valid parameters. Without `conditionals` a Student copula serves for its density only.
Law law_of(copula::Family family, std::span<const double> parameters, int rotation, bool conditionals = true);

/// Changes the correlation of a Gaussian or Student copula, which is cheap beside making one anew.
void set_correlation(Law& law, double rho);

struct PairAccess {
  static const Law& law(const copula::Pair& pair) { return *pair.law_; }
  static copula::Pair with_summary(copula::Pair pair, const std::optional<copula::FitSummary>& summary) {
    pair.fitted_ = summary;
    return pair;
  }
};

}  // namespace isokern::detail
