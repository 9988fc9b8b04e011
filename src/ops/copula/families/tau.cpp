#include "ops/copula/families/tau.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "math/roots.hpp"
#include "ops/copula/families/families.hpp"
#include "ops/copula/families/host_math.hpp"
#include "ops/copula/families/nodes.hpp"
#include "ops/copula/kernels/batch.hpp"

namespace isokern::detail {
namespace {

using copula::Family;
using std::numbers::pi;

/// For x from 0 to 1.
double arcsine(double x) {
  const bool is_high = x > 0.5;
  const double y = is_high ? std::sqrt((1 - x) / 2) : x;
  double series = 1;
  for (int n = 28; n > 0; --n)
    series = 1 + series * y * y * (2 * n - 1) * (2 * n - 1) / (2 * n * (2 * n + 1));
  return is_high ? pi / 2 - 2 * y * series : y * series;
}

/// For theta >= 0.
double frank_tau(double theta) {
  HostMath math;
  if (theta > 2) {
    double integral = pi * pi / 6;
    for (int k = 20; k > 0; --k) integral -= math.exponential(-k * theta) * (theta / k + 1.0 / (k * k));
    return 1 - 4 / theta * (1 - integral / theta);
  }
  // What is left of x / (exp(x) - 1) after 1 - x / 2 is y coth(y) - 1 at y = x / 2, a continued fraction.
  double sum = 0;
  for (const auto& [place, weight] : legendre_rule()) {
    const double y = place * theta / 2;
    double fraction = 23;
    for (int odd = 21; odd >= 3; odd -= 2) fraction = odd + y * y / fraction;
    sum += weight * place * place / fraction;
  }
  return theta * sum;
}

/// With e = 2 / theta, this is (1 - e / 2) (1 - 2 e s), where s sums 1 / (k (k + 1) (k - 1 + e)) over k
/// from 2 on. Unlike the form with the digamma function, it is 0 / 0 nowhere.
double joe_tau(double theta) {
  const double e = 2 / theta;
  constexpr int kSummed = 2000;
  // The terms that are left out add up to about the integral of the inverse cube.
  const double end = kSummed + 0.5 + e / 3;
  double sum = 0.5 / (end * end);
  for (int k = kSummed; k >= 2; --k) sum += 1 / (k * (k + 1) * (k - 1 + e));
  return (theta - 1) / theta * (1 - 2 * e * sum);
}

/// Of `function(t, 1 - t)` from 0 to 1, by the tanh-sinh rule, which allows for singular ends.
template <class Function>
double unit_integral(const Function& function) {
  constexpr int kStepsPerUnit = 32;
  constexpr int kSteps = 110;
  HostMath math;
  double sum = 0;
  for (int k = -kSteps; k <= kSteps; ++k) {
    const double growth = math.exponential(static_cast<double>(k) / kStepsPerUnit);
    const double odds = math.exponential(pi / 2 * (growth - 1 / growth));
    const double t = odds / (1 + odds);
    const double rest = 1 / (1 + odds);
    sum += function(t, rest) * t * rest * (growth + 1 / growth);
  }
  return sum * pi / 2 / kStepsPerUnit;
}

// For a generator phi, tau is 1 plus 4 times the integral of phi / phi'. Here g is 1 - exp(-depth).

double bb7_tau(double theta, double delta) {
  HostMath math;
  return 1 - 4 / (theta * delta) * unit_integral([&](double t, double rest) {
               // Beyond this depth the quotient has reached its limit.
               const double depth = std::min(-theta * math.log_near_one(rest, -t), 60.0);
               const double quotient =
                   -math.exp_minus_one(delta * math.log_one_minus_exp(-depth)) * math.exponential(depth);
               return -math.exp_minus_one(-depth) * rest * quotient;
             });
}

double bb8_tau(double theta, double delta) {
  HostMath math;
  const double eta = -math.exp_minus_one(theta * math.log_one_plus(-delta));
  return 1 - 4 / (theta * delta) * unit_integral([&](double t, double rest) {
               const double base = (1 - delta) + delta * rest;
               const double depth = -theta * math.log_near_one(base, -delta * t);
               const double g = -math.exp_minus_one(-depth);
               // 1 - g / eta is this times exp(-depth).
               const double share =
                   -math.exp_minus_one(-theta * math.log_one_plus(delta * rest / (1 - delta))) / eta;
               const double shortfall = share * math.exponential(-depth);
               return g * base * share *
                      (shortfall < 1e-17 ? 1 : -math.log_near_one(g / eta, -shortfall) / shortfall);
             });
}

double tawn_tau(double psi1, double psi2, double theta) {
  HostMath math;
  const auto root = [&](double w) { return math.exponential(math.natural_log(w) / theta); };
  return (theta - 1) / theta * unit_integral([&](double w, double rest) {
           return 1 / (1 + (1 - psi1) / psi1 * root(rest) + (1 - psi2) / psi2 * root(w));
         });
}

/// 4 E(C) - 1. In a cell C times the density is cubic along each axis, so two nodes of Gauss's are exact.
double grid_tau(const PairConstants& constants, int size) {
  const std::vector<double> points = grid_points(size);
  std::vector<QuadratureNode> nodes;
  for (int k = 0; k + 1 < size; ++k) {
    const double width = points[k + 1] - points[k];
    for (const double side : {-1, 1})
      nodes.push_back({points[k] + width * (1 + side / std::numbers::sqrt3) / 2, width / 2});
  }
  std::vector<double> u2(nodes.size());
  std::ranges::transform(nodes, u2.begin(), &QuadratureNode::place);
  double mass = 0;
  double mean = 0;
  for (const QuadratureNode& node : nodes) {
    const std::vector<double> u1(nodes.size(), node.place);
    const std::vector<double> cdfs = values_on_host(constants, GIVE_CDF, u1, u2);
    const std::vector<double> logs = values_on_host(constants, GIVE_LOG_PDF, u1, u2);
    for (size_t k = 0; k < nodes.size(); ++k) {
      const double part = node.weight * nodes[k].weight * HostMath().exponential(logs[k]);
      mass += part;
      mean += part * cdfs[k];
    }
  }
  return 4 * mean / mass - 1;
}

double scalar_tau(Family family, double parameter) {
  switch (family) {
    case Family::gaussian:
    case Family::student: return std::copysign(2 / pi * arcsine(std::abs(parameter)), parameter);
    case Family::clayton: return parameter / (parameter + 2);
    case Family::gumbel: return (parameter - 1) / parameter;
    case Family::frank: return std::copysign(frank_tau(std::abs(parameter)), parameter);
    case Family::joe: return joe_tau(parameter);
    default: return 0;
  }
}

/// The least argument at which an increasing function reaches `aim`.
template <class Function>
double solved(const Function& function, double aim, double low, double high) {
  // The bits of positive floats are in their order.
  auto below = bit_cast<uint64_t>(low);
  auto above = bit_cast<uint64_t>(high);
  while (below < above) {
    const uint64_t middle = below + (above - below) / 2;
    if (function(bit_cast<double>(middle)) < aim) {
      below = middle + 1;
    } else {
      above = middle;
    }
  }
  return bit_cast<double>(below);
}

}  // namespace

double tau_of(Family family, std::span<const double> parameters) {
  if (family <= Family::joe) return parameters.empty() ? 0 : scalar_tau(family, parameters[0]);
  const PairConstants constants = pair_constants(family, parameters, 0);
  const auto simple = static_cast<Family>(constants.family);
  if (simple != family) return scalar_tau(simple, constants.values[THETA]);
  const double theta = parameters[0];
  const double delta = parameters[1];
  switch (family) {
    case Family::bb1: return (delta * theta + 2 * (delta - 1)) / (delta * (theta + 2));
    case Family::bb6: return (delta - 1 + joe_tau(theta)) / delta;
    case Family::bb7: return bb7_tau(theta, delta);
    case Family::bb8: return bb8_tau(theta, delta);
    case Family::tawn: return tawn_tau(parameters[0], parameters[1], parameters[2]);
    default: return grid_tau(constants, grid_size_of(parameters));
  }
}

double parameter_of(Family family, double tau) {
  constexpr double kBelowOne = 1 - 0x1p-53;
  switch (family) {
    case Family::clayton: return 2 * tau / (1 - tau);
    case Family::gumbel: return 1 / (1 - tau);
    case Family::frank: return std::copysign(solved(frank_tau, std::abs(tau), 0, 1e18), tau);
    case Family::joe: return solved(joe_tau, tau, 1, 1e18);
    default: return std::copysign(std::min(point_at_half_turns(std::abs(tau) / 2).sine, kBelowOne), tau);
  }
}

}  // namespace isokern::detail
