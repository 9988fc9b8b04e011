#include "ops/copula/families/tau.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "math/roots.hpp"
#include "ops/copula/families/host_math.hpp"
#include "ops/copula/families/nodes.hpp"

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

double tau_of(Family family, double parameter) {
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
