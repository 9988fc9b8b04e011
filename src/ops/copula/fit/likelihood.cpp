#include "ops/copula/fit/likelihood.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/placement.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/reduce.hpp"
#include "ops/copula/fit/maximise.hpp"
#include "ops/copula/operands.hpp"

// The grids and tolerances decide the last bits of every fit, and so never change.
namespace isokern::detail {
namespace {

using copula::Family;

// Each runs from one bound of the fit to the other, in about even steps of tau.
constexpr std::array kRhoGrid = {-0.9999, -0.97, -0.8, -0.45, 0.0, 0.45, 0.8, 0.97, 0.9999};
constexpr std::array kClaytonGrid = {1e-10, 0.3, 1.0, 2.5, 7.0, 28.0};
constexpr std::array kGumbelGrid = {1.0, 1.15, 1.5, 2.3, 5.0, 50.0};
constexpr std::array kJoeGrid = {1.0, 1.25, 1.9, 3.4, 8.0, 30.0};
constexpr std::array kFrankGrid = {-35.0, -12.0, -4.0, 0.0, 4.0, 12.0, 35.0};
constexpr std::array kInverseNuGrid = {0.02, 0.1, 0.25, 0.5};

// A miss by these costs about 1e-12 a row.
double rho_tolerance(double rho) { return 1e-6 * (1 - rho * rho); }
double theta_tolerance(double theta) { return 5e-7 * (1 + std::abs(theta)); }

std::span<const double> grid_of(Family family) {
  switch (family) {
    case Family::clayton: return kClaytonGrid;
    case Family::gumbel: return kGumbelGrid;
    case Family::joe: return kJoeGrid;
    case Family::frank: return kFrankGrid;
    default: return kRhoGrid;
  }
}

class Likelihood {
 public:
  Likelihood(const Device& device, const PairSample& sample, const Clip& clip)
      : device_(device), sample_(sample), clip_(clip), terms_(column()) {}

  double of(const Law& law) const { return total(law, GIVE_LOG_PDF, sample_.first, sample_.second); }

  /// Keeps the quantiles under `law`, which do not depend on its correlation.
  void score(const Law& law) {
    if (scores_[0].size() == 0) scores_ = {column(), column()};
    run(law, GIVE_SCORES,
        {.first = sample_.first,
         .second = sample_.second,
         .hfunc1 = scores_[0].raw_data(),
         .hfunc2 = scores_[1].raw_data()});
  }

  Probe best_correlation(Law& law, std::span<const double> grid) const {
    const auto at = [&](double rho) {
      set_correlation(law, rho);
      return total(law, GIVE_LOG_PDF | TAKE_SCORES, scores_[0].raw_data(), scores_[1].raw_data());
    };
    return maximise(at, grid, [](double rho) { return rho_tolerance(rho); });
  }

 private:
  Array column() const { return Array::empty({sample_.rows}, DType::float64, memory_of(device_)); }

  void run(const Law& law, uint32_t task, PairJob job) const {
    InterruptScope::poll();
    const auto constants = uploaded<double>(device_, law.constants);
    job.rule = law.rule(task);
    job.clip = clip_;
    job.constants = constants.get();
    job.count = sample_.rows;
    kernels_for<CopulaKernels>(device_).pair(device_, job);
  }

  double total(const Law& law, uint32_t task, void* first, void* second) const {
    run(law, task, {.first = first, .second = second, .log_pdf = terms_.raw_data()});
    return sum(terms_, {.device = device_}).item<double>();
  }

  Device device_;
  PairSample sample_;
  Clip clip_;
  Array terms_;
  std::array<Array, 2> scores_;
};

/// A close bracket around an earlier maximum, and the bounds.
std::vector<double> grid_around(double rho) {
  const double reach = 0.04 * (1 - rho * rho);
  std::vector<double> grid = {kRhoGrid.front()};
  for (const double place : {rho - reach, rho, rho + reach}) {
    if (std::abs(place) < kRhoGrid.back() - reach / 4) grid.push_back(place);
  }
  grid.push_back(kRhoGrid.back());
  return grid;
}

/// By profile: each nu is judged by its best rho.
Estimate estimate_student(Likelihood& likelihood) {
  Estimate best;
  const auto profile = [&](double inverse_nu) {
    const std::array parameters = {0.0, 1 / inverse_nu};
    Law law = law_of(Family::student, parameters, 0, false);
    likelihood.score(law);
    const bool is_first = best.parameters.empty();
    const Probe peak = is_first ? likelihood.best_correlation(law, kRhoGrid)
                                : likelihood.best_correlation(law, grid_around(best.parameters[0]));
    if (is_first || peak.height > best.log_likelihood) best = {{peak.place, parameters[1]}, peak.height};
    return peak.height;
  };
  maximise(profile, kInverseNuGrid, [](double) { return 1e-5; });
  return best;
}

}  // namespace

Estimate estimate(const Device& device, const PairSample& sample, const Clip& clip, Family family,
                  int rotation) {
  if (family == Family::indep) return {};
  Likelihood likelihood(device, sample, clip);
  if (family == Family::student) return estimate_student(likelihood);
  Probe peak{};
  if (family == Family::gaussian) {
    Law law = law_of(family, std::array{0.0}, 0);
    likelihood.score(law);
    peak = likelihood.best_correlation(law, kRhoGrid);
  } else {
    peak = maximise([&](double theta) { return likelihood.of(law_of(family, {&theta, 1}, rotation)); },
                    grid_of(family), [](double theta) { return theta_tolerance(theta); });
  }
  return {{peak.place}, peak.height};
}

double log_likelihood_of(const Device& device, const PairSample& sample, const Clip& clip, const Law& law) {
  return Likelihood(device, sample, clip).of(law);
}

}  // namespace isokern::detail
