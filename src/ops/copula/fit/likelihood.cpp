#include "ops/copula/fit/likelihood.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/placement.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/copula/fit/batches.hpp"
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
      : device_(device), has_ranges_(sample.bounds.has_value()) {
    for (Batch& batch : batches_of(device, sample, clip)) {
      Array results = column_like(batch);
      parts_.push_back({std::move(batch), std::move(results)});
    }
  }

  bool has_ranges() const { return has_ranges_; }
  /// A factor for the tolerances. Ranges make each trial dear, and leave the parameters less sure.
  double slack() const { return has_ranges_ ? 100 : 1; }

  double of(const Law& law) const { return total(law, false); }

  /// Keeps the quantiles under `law`, which do not depend on its correlation.
  void score(const Law& law) {
    for (auto& [batch, results, scores] : parts_) {
      if (scores[0].size() == 0) scores = {column_like(batch), column_like(batch)};
      run(law, GIVE_SCORES, batch,
          {.first = batch.first.raw_data(),
           .second = batch.second.raw_data(),
           .hfunc1 = scores[0].raw_data(),
           .hfunc2 = scores[1].raw_data()});
    }
  }

  Probe best_correlation(Law& law, std::span<const double> grid) const {
    const auto at = [&](double rho) {
      set_correlation(law, rho);
      return total(law, true);
    };
    return maximise(at, grid, [&](double rho) { return slack() * rho_tolerance(rho); });
  }

 private:
  struct Part {
    Batch batch;
    Array results;
    std::array<Array, 2> scores{};
  };

  Array column_like(const Batch& batch) const {
    return Array::empty(batch.first.shape(), DType::float64, memory_of(device_));
  }

  void run(const Law& law, uint32_t task, const Batch& batch, PairJob job) const {
    InterruptScope::poll();
    const auto constants = uploaded<double>(device_, law.constants);
    job.rule = law.rule(task);
    job.clip = batch.clip;
    job.constants = constants.get();
    job.count = batch.first.size();
    kernels_for<CopulaKernels>(device_).pair(device_, job);
  }

  double total(const Law& law, bool from_scores) const {
    double sum = -0.0;
    for (const Part& part : parts_) {
      const Batch& batch = part.batch;
      const auto results_of = [&](uint32_t task) {
        return batch.task == task ? part.results.raw_data() : nullptr;
      };
      run(law, from_scores ? batch.task | TAKE_SCORES : batch.task, batch,
          {.first = (from_scores ? part.scores[0] : batch.first).raw_data(),
           .second = (from_scores ? part.scores[1] : batch.second).raw_data(),
           .log_pdf = results_of(GIVE_LOG_PDF),
           .hfunc1 = results_of(GIVE_HFUNC1),
           .hfunc2 = results_of(GIVE_HFUNC2)});
      sum += batch.log_likelihood(device_, part.results);
    }
    return sum;
  }

  Device device_;
  bool has_ranges_;
  std::vector<Part> parts_;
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
    Law law = law_of(Family::student, parameters, 0, likelihood.has_ranges());
    likelihood.score(law);
    const bool is_first = best.parameters.empty();
    const Probe peak = is_first ? likelihood.best_correlation(law, kRhoGrid)
                                : likelihood.best_correlation(law, grid_around(best.parameters[0]));
    if (is_first || peak.height > best.log_likelihood) best = {{peak.place, parameters[1]}, peak.height};
    return peak.height;
  };
  maximise(profile, kInverseNuGrid, [&](double) { return likelihood.slack() * 1e-5; });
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
    peak =
        maximise([&](double theta) { return likelihood.of(law_of(family, {&theta, 1}, rotation)); },
                 grid_of(family), [&](double theta) { return likelihood.slack() * theta_tolerance(theta); });
  }
  return {{peak.place}, peak.height};
}

double log_likelihood_of(const Device& device, const PairSample& sample, const Clip& clip, const Law& law) {
  return Likelihood(device, sample, clip).of(law);
}

}  // namespace isokern::detail
