#include "ops/copula/families/law.hpp"

#include <algorithm>
#include <cmath>

#include "ops/copula/families/host_math.hpp"
#include "ops/copula/families/student_table.hpp"

namespace isokern::detail {
namespace {

using copula::Family;

// Past these, the difference from independence and from the Gaussian copula is below the rounding error.
constexpr double kLeastTheta = 1e-20;
constexpr double kMostNu = 1e18;

void add_student_tables(Law& law, double nu, bool conditionals) {
  std::vector<double>& constants = law.constants;
  constants[NU] = nu;
  constants[INVERSE_NU] = 1 / nu;
  constants[INVERSE_NEXT_NU] = 1 / (nu + 1);
  const StudentTable table = student_table(nu);
  constants[STUDENT_SCALE] = table.log_scale;
  constants.insert(constants.end(), table.coefficients.begin(), table.coefficients.end());
  if (!conditionals) return;
  const StudentTable next = student_table(nu + 1);
  constants.insert(constants.end(), next.coefficients.begin(), next.coefficients.end());
}

void set_theta(Law& law, Family family, double theta) {
  HostMath math;
  std::vector<double>& constants = law.constants;
  constants[THETA] = theta;
  constants[INVERSE_THETA] = 1 / theta;
  constants[THETA_EXCESS] = theta - 1;
  if (family == Family::clayton) {
    constants[THETA_SHARE] = theta / (theta + 1);
    constants[LOG_SCALE] = math.log_one_plus(theta);
  } else if (family == Family::frank) {
    constants[THETA_SHARE] = math.log_one_minus_exp(-theta);
    constants[LOG_SCALE] = math.natural_log(-math.exp_minus_one(-theta) / theta);
  } else {
    constants[THETA_SHARE] = (theta - 1) / theta;
  }
}

bool is_independence(Family family, std::span<const double> parameters) {
  switch (family) {
    case Family::indep: return true;
    case Family::gaussian:
    case Family::student: return false;
    case Family::clayton:
    case Family::frank: return std::abs(parameters[0]) < kLeastTheta;
    default: return parameters[0] == 1;
  }
}

}  // namespace

Law law_of(Family family, std::span<const double> parameters, int rotation, bool conditionals) {
  Law law{.constants = std::vector<double>(STUDENT_TABLES)};
  // A negative theta of Frank's is a reflection too.
  const bool is_reflected_frank = family == Family::frank && parameters[0] < 0;
  law.constants[FIRST_SIGN] = rotation == 90 || rotation == 180 ? -1 : 1;
  law.constants[SECOND_SIGN] = rotation == 180 || rotation == 270 || is_reflected_frank ? -1 : 1;
  if (is_independence(family, parameters)) return law;
  law.family = static_cast<uint32_t>(family);
  if (family == Family::student) add_student_tables(law, std::min(parameters[1], kMostNu), conditionals);
  if (family == Family::student || family == Family::gaussian) {
    set_correlation(law, parameters[0]);
  } else {
    set_theta(law, family, std::abs(parameters[0]));
  }
  return law;
}

void set_correlation(Law& law, double rho) {
  std::vector<double>& constants = law.constants;
  const double spread = std::sqrt((1 - rho) * (1 + rho));
  constants[RHO_ANCHOR] = std::round(rho);
  constants[RHO_GAP] = std::round(rho) - rho;
  constants[SPREAD] = spread;
  constants[INVERSE_SPREAD] = 1 / spread;
  constants[LOG_SCALE] = constants[STUDENT_SCALE] - HostMath().natural_log(spread);
}

}  // namespace isokern::detail
