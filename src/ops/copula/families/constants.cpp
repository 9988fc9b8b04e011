#include "ops/copula/families/constants.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "ops/copula/families/families.hpp"
#include "ops/copula/families/host_math.hpp"
#include "ops/copula/families/student_table.hpp"
#include "ops/copula/tuning.hpp"

namespace isokern::detail {
namespace {

using copula::Family;

// Past these, the difference from the simpler family is below the rounding error.
constexpr double kLeastTheta = 1e-20;
constexpr double kMostNu = 1e18;
// As in vinecopulib.
constexpr double kLeastGridDensity = 1e-20;

void add_student_tables(std::vector<double>& values, double nu, bool conditionals) {
  values[NU] = nu;
  values[INVERSE_NU] = 1 / nu;
  values[INVERSE_NEXT_NU] = 1 / (nu + 1);
  const StudentTable table = student_table(nu);
  values[STUDENT_SCALE] = table.log_scale;
  values.insert(values.end(), table.coefficients.begin(), table.coefficients.end());
  if (!conditionals) return;
  const StudentTable next = student_table(nu + 1);
  values.insert(values.end(), next.coefficients.begin(), next.coefficients.end());
}

void set_power(std::span<double> values, double theta) {
  values[THETA] = theta;
  values[INVERSE_THETA] = 1 / theta;
  values[THETA_EXCESS] = theta - 1;
  values[THETA_SHARE] = (theta - 1) / theta;
}

void set_theta(std::vector<double>& values, Family family, double theta) {
  HostMath math;
  set_power(values, theta);
  if (family == Family::clayton) {
    values[THETA_SHARE] = theta / (theta + 1);
    values[LOG_SCALE] = math.log_one_plus(theta);
  } else if (family == Family::frank) {
    values[THETA_SHARE] = math.log_one_minus_exp(-theta);
    values[LOG_SCALE] = math.natural_log(-math.exp_minus_one(-theta) / theta);
  }
}

void set_bb(std::vector<double>& values, Family family, double theta, double delta) {
  HostMath math;
  set_power(values, theta);
  set_power(std::span(values).subspan(TO_DELTA), delta);
  values[LOG_SCALE] = math.natural_log(theta);
  if (family != Family::bb8) return;
  const double log_complement = theta * math.log_one_plus(-delta);
  const double eta = -math.exp_minus_one(log_complement);
  values.resize(ETA_LOG_ODDS + 1);
  values[DELTA_ODDS] = delta / (1 - delta);
  values[ETA] = eta;
  values[INVERSE_ETA] = 1 / eta;
  values[ETA_COMPLEMENT] = math.exponential(log_complement);
  values[ETA_LOG_ODDS] = math.natural_log(eta) - log_complement;
  values[LOG_SCALE] = math.natural_log(delta / eta);
}

/// vinecopulib's rotations by 90 and 270 also swap the arguments.
void set_tawn(std::vector<double>& values, std::span<const double> parameters, int rotation) {
  set_power(values, parameters[2]);
  for (const int side : {0, 1}) {
    values[PSI + side] = parameters[rotation % 180 == 0 ? side : 1 - side];
    values[PSI_COMPLEMENT + side] = 1 - values[PSI + side];
  }
}

/// Appends the integrals of each row of a square table, from its start or from its end.
void append_integrals(std::vector<double>& values, std::span<const double> table,
                      std::span<const double> widths, bool from_end) {
  const size_t size = widths.size();
  for (size_t row = 0; row < size; ++row) {
    const auto at = [&](size_t column) {
      return table[row * size + (from_end ? size - 1 - column : column)];
    };
    values.push_back(0);
    for (size_t k = 0; k + 1 < size; ++k)
      values.push_back(values.back() + (at(k) + at(k + 1)) * widths[k] / 2);
  }
}

void add_grid_tables(std::vector<double>& values, std::span<const double> parameters) {
  const int size = grid_size_of(parameters);
  values[GRID_SIZE] = size;
  values[GRID_JUMP] = std::bit_floor<unsigned>(size - 2);
  const std::vector<double> points = grid_points(size);
  std::vector<double> widths(size);
  for (int k = 0; k + 1 < size; ++k) {
    const int lower = std::min(k, size - 2 - k);
    widths[k] = points[lower + 1] - points[lower];
  }
  values.insert(values.end(), points.begin(), points.end());
  values.insert(values.end(), widths.begin(), widths.end());
  std::vector<double> densities(parameters.begin(), parameters.end());
  for (double& density : densities) density = std::max(density, kLeastGridDensity);
  for (int side = 0; side < 2; ++side, densities = transposed_grid(densities)) {
    values.insert(values.end(), densities.begin(), densities.end());
    append_integrals(values, densities, widths, false);
    append_integrals(values, densities, widths, true);
  }
  const std::span over_first = std::span(values).last(2 * densities.size()).first(densities.size());
  append_integrals(values, transposed_grid(over_first), widths, false);
}

struct SimpleCopula {
  Family family;
  double theta = 0;
};

/// The family of at most one parameter that these parameters amount to, if any.
std::optional<SimpleCopula> simpler_copula(Family family, std::span<const double> parameters) {
  const auto simple_if = [](bool holds, SimpleCopula simple) {
    return holds ? std::optional(simple) : std::nullopt;
  };
  const SimpleCopula independence{Family::indep};
  switch (family) {
    case Family::clayton:
    case Family::frank: return simple_if(std::abs(parameters[0]) < kLeastTheta, independence);
    case Family::gumbel:
    case Family::joe: return simple_if(parameters[0] == 1, independence);
    case Family::bb1: return simple_if(parameters[0] < kLeastTheta, {Family::gumbel, parameters[1]});
    case Family::bb6: return simple_if(parameters[0] == 1, {Family::gumbel, parameters[1]});
    case Family::bb7:
      if (parameters[0] == 1) return SimpleCopula{Family::clayton, parameters[1]};
      return simple_if(parameters[1] < kLeastTheta, {Family::joe, parameters[0]});
    case Family::bb8:
      if (parameters[0] == 1 || parameters[1] < kLeastTheta) return independence;
      return simple_if(parameters[1] == 1, {Family::joe, parameters[0]});
    case Family::tawn:
      return simple_if(std::min(parameters[0], parameters[1]) < kLeastTheta || parameters[2] == 1,
                       independence);
    default: return {};
  }
}

}  // namespace

double grid_score(int point, int size) { return tuning::kGridReach * (2 * point - (size - 1)) / (size - 1); }

std::vector<double> grid_points(int size) {
  HostMath math;
  std::vector<double> points(size);
  for (int k = 1; k + 1 < size; ++k) points[k] = math.probability_of(math.normal_tail(grid_score(k, size)));
  points.back() = 1;
  return points;
}

PairConstants pair_constants(Family family, std::span<const double> parameters, int rotation,
                             bool conditionals) {
  const std::optional<SimpleCopula> simple = simpler_copula(family, parameters);
  if (simple && simple->family != Family::indep)
    return pair_constants(simple->family, {&simple->theta, 1}, rotation);
  PairConstants constants{.values = std::vector<double>(STUDENT_TABLES)};
  std::vector<double>& values = constants.values;
  // A negative theta of Frank's is a reflection too.
  const bool is_reflected_frank = family == Family::frank && parameters[0] < 0;
  values[FIRST_SIGN] = rotation == 90 || rotation == 180 ? -1 : 1;
  values[SECOND_SIGN] = rotation == 180 || rotation == 270 || is_reflected_frank ? -1 : 1;
  if (simple) return constants;
  constants.family = static_cast<uint32_t>(family);
  switch (family) {
    case Family::indep: break;
    case Family::student:
      add_student_tables(values, std::min(parameters[1], kMostNu), conditionals);
      [[fallthrough]];
    case Family::gaussian: set_correlation(constants, parameters[0]); break;
    case Family::bb1:
    case Family::bb6:
    case Family::bb7:
    case Family::bb8: set_bb(values, family, parameters[0], parameters[1]); break;
    case Family::tawn: set_tawn(values, parameters, rotation); break;
    case Family::tll: add_grid_tables(values, parameters); break;
    default: set_theta(values, family, std::abs(parameters[0]));
  }
  return constants;
}

void set_correlation(PairConstants& constants, double rho) {
  std::vector<double>& values = constants.values;
  const double spread = std::sqrt((1 - rho) * (1 + rho));
  values[RHO_ANCHOR] = std::round(rho);
  values[RHO_GAP] = std::round(rho) - rho;
  values[SPREAD] = spread;
  values[INVERSE_SPREAD] = 1 / spread;
  values[LOG_SCALE] = values[STUDENT_SCALE] - HostMath().natural_log(spread);
}

}  // namespace isokern::detail
