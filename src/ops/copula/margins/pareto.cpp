#include "ops/copula/margins/pareto.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "isokern/detail/math/exponential.hpp"
#include "isokern/detail/math/logarithm.hpp"
#include "ops/copula/fit/brent.hpp"

namespace isokern::detail {
namespace {

// The search is over the bend log(1 + shape * greatest excess / scale), which is about shape * log(count).
// The grid reaches from a uniform tail to shapes past 10. Both constants decide bits.
constexpr std::array<double, 31> kParetoBends = {-36, -24,  -16, -12,  -9, -7,  -6, -5,  -4, -3, -2.5,
                                                 -2,  -1.5, -1,  -0.5, 0,  0.5, 1,  2,   3,  4,  6,
                                                 8,   12,   16,  24,   36, 54,  80, 120, 240};
constexpr double kParetoTolerance = 1e-8;

struct ParetoProfile {
  double scale;
  double shape;
  double mean_log_density;
};

/// For a given shape / scale the likeliest shape is a mean of logarithms. The greatest excess is 1.
ParetoProfile pareto_profile(std::span<const double> excesses, double bend) {
  const double slope = isokern::expm1(bend);
  double total = 0;
  for (const double excess : excesses) total += slope == 0 ? excess : isokern::log1p(slope * excess);
  const double mean = total / static_cast<double>(excesses.size());
  if (slope == 0) return {mean, 0, -isokern::log(mean) - 1};
  if (mean <= -1) return {-1 / slope, -1, isokern::log(-slope)};
  return {mean / slope, mean, -isokern::log(mean / slope) - mean - 1};
}

}  // namespace

copula::ParetoTail fit_pareto(std::span<const double> beyond, double threshold) {
  std::vector<double> excesses(beyond.size());
  std::ranges::transform(beyond, excesses.begin(), [&](double value) { return std::abs(value - threshold); });
  const double greatest = std::ranges::max(excesses);
  for (double& excess : excesses) excess /= greatest;
  const auto best = maximise([&](double bend) { return pareto_profile(excesses, bend).mean_log_density; },
                             kParetoBends, [](double) { return kParetoTolerance; });
  const ParetoProfile profile = pareto_profile(excesses, best.x);
  return {threshold, profile.scale * greatest, profile.shape, std::ssize(beyond)};
}

}  // namespace isokern::detail
