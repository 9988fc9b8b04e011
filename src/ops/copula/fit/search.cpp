#include "ops/copula/fit/search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "ops/copula/families/host_math.hpp"
#include "ops/copula/fit/brent.hpp"
#include "ops/copula/fit/newton.hpp"
#include "ops/copula/tuning.hpp"

namespace isokern::detail {
namespace {

using copula::Family;
using tuning::SearchRange;
using ParameterVector = NewtonMaximiser::Vector;

BrentMaximiser rho_maximiser(std::span<const double> grid, double slack) {
  return {grid, [=](double rho) { return slack * (tuning::kRhoTolerance * (1 - rho * rho)); }};
}

BrentMaximiser scalar_maximiser(Family family, double slack) {
  const auto tolerance = [=](double theta) {
    return slack * (tuning::kThetaTolerance * (1 + std::abs(theta)));
  };
  switch (family) {
    case Family::clayton: return {tuning::kClaytonGrid, tolerance};
    case Family::gumbel: return {tuning::kGumbelGrid, tolerance};
    case Family::joe: return {tuning::kJoeGrid, tolerance};
    case Family::frank: return {tuning::kFrankGrid, tolerance};
    default: return rho_maximiser(tuning::kRhoGrid, slack);
  }
}

class FixedSearch final : public Search {
 public:
  explicit FixedSearch(const copula::Pair& pair) : pair_(pair) {}

  std::vector<PairConstants> trials() override {
    return log_likelihood_ ? std::vector<PairConstants>() : std::vector{PairAccess::constants(pair_)};
  }
  void tell(std::span<const double> log_likelihoods) override { log_likelihood_ = log_likelihoods[0]; }
  Estimate result() const override { return {pair_.parameters(), log_likelihood_.value_or(0)}; }

 private:
  copula::Pair pair_;
  std::optional<double> log_likelihood_;
};

class ScalarSearch final : public Search {
 public:
  ScalarSearch(Family family, int rotation, double slack)
      : family_(family), rotation_(rotation), maximiser_(scalar_maximiser(family, slack)) {}

  std::vector<PairConstants> trials() override {
    std::vector<PairConstants> copulas;
    for (const double& theta : maximiser_.wanted())
      copulas.push_back(pair_constants(family_, {&theta, 1}, rotation_));
    return copulas;
  }
  void tell(std::span<const double> log_likelihoods) override { maximiser_.tell(log_likelihoods); }
  Estimate result() const override { return {{maximiser_.best().x}, maximiser_.best().value}; }

 private:
  Family family_;
  int rotation_;
  BrentMaximiser maximiser_;
};

/// A close bracket around an earlier maximum, and the bounds.
std::vector<double> grid_around(double rho) {
  const double reach = tuning::kRhoReach * (1 - rho * rho);
  std::vector<double> grid = {tuning::kRhoGrid.front()};
  for (const double near : {rho - reach, rho, rho + reach}) {
    if (std::abs(near) < tuning::kRhoGrid.back() - reach / 4) grid.push_back(near);
  }
  grid.push_back(tuning::kRhoGrid.back());
  return grid;
}

/// By profile: each nu is judged by its best rho, and the trials of one nu share their quantiles.
class StudentSearch final : public Search {
 public:
  StudentSearch(double slack, bool needs_conditionals)
      : slack_(slack),
        needs_conditionals_(needs_conditionals),
        inverse_nu_(tuning::kInverseNuGrid, [=](double) { return slack * tuning::kInverseNuTolerance; }),
        rho_(rho_maximiser(tuning::kRhoGrid, slack)) {
    set_nu();
  }

  std::vector<PairConstants> trials() override {
    std::vector<PairConstants> copulas;
    for (const double rho : rho_.wanted()) set_correlation(copulas.emplace_back(constants_), rho);
    return copulas;
  }

  void tell(std::span<const double> log_likelihoods) override {
    rho_.tell(log_likelihoods);
    if (!rho_.wanted().empty()) return;
    const auto [rho, peak] = rho_.best();
    if (best_.parameters.empty() || peak > best_.log_likelihood) best_ = {{rho, nu_}, peak};
    profile_.push_back(peak);
    if (profile_.size() == inverse_nu_.wanted().size()) inverse_nu_.tell(std::exchange(profile_, {}));
    if (inverse_nu_.wanted().empty()) return;
    rho_ = rho_maximiser(grid_around(best_.parameters[0]), slack_);
    set_nu();
  }

  Estimate result() const override { return best_; }

 private:
  void set_nu() {
    nu_ = 1 / inverse_nu_.wanted()[profile_.size()];
    constants_ = pair_constants(Family::student, std::array{0.0, nu_}, 0, needs_conditionals_);
  }

  double slack_;
  bool needs_conditionals_;
  BrentMaximiser inverse_nu_;
  BrentMaximiser rho_;
  /// Of the values of nu that are wanted, as far as they are known.
  std::vector<double> profile_;
  double nu_ = 0;
  PairConstants constants_;
  Estimate best_;
};

std::vector<SearchRange> search_ranges(Family family, double tau, double rows) {
  const auto listed = [](std::span<const SearchRange> ranges) {
    return std::vector(ranges.begin(), ranges.end());
  };
  switch (family) {
    case Family::bb1: return listed(tuning::kBb1Ranges);
    case Family::bb6: return listed(tuning::kBb6Ranges);
    case Family::bb7: return listed(tuning::kBb7Ranges);
    case Family::bb8: return listed(tuning::kBb8Ranges);
    case Family::tawn: {
      std::vector<SearchRange> ranges = listed(tuning::kTawnRanges);
      ranges[2].most = std::clamp(rows / tuning::kRowsPerTawnTheta, tuning::kLeastTawnBound, ranges[2].most);
      return ranges;
    }
    default:
      return {{tuning::kRhoGrid.front(), tuning::kRhoGrid.back(), std::copysign(1, tau)},
              {1 / tuning::kInverseNuGrid.back(), 1 / tuning::kInverseNuGrid.front(), 0}};
  }
}

/// Parameters of about this tau, in each shape that the family's likelihood may have a maximum of its own
/// for.
std::vector<ParameterVector> starts_of(Family family, double signed_tau) {
  const double tau = std::clamp(signed_tau, 0.02, 0.97);
  // Gumbel's theta less 1, for all of the dependence and for half of it. Joe's is about 1.8 times that.
  const double whole = tau / (1 - tau);
  const double half = std::sqrt(1 + whole) - 1;
  const auto tawn = [&](double psi1, double psi2) {
    const double share = std::min(tau * (1 / psi1 + 1 / psi2 - 1), std::max(0.9, tau));
    return ParameterVector{psi1, psi2, 1 / (1 - share)};
  };
  const double psi = 0.15 + 0.85 * std::sqrt(tau);
  switch (family) {
    case Family::bb1: return {{2 * half, 1 + half}};
    case Family::bb6: return {{1 + 0.5 * half, (1 + whole) / (1 + 0.3 * half)}};
    case Family::bb7: return {{1 + 1.1 * whole, 1.3 * whole}};
    case Family::bb8:
      return {{1 + 1.9 * whole, 0.98}, {1 + 3.6 * whole, 0.8}, {6, 1.7 * whole / (1 + 1.7 * whole)}};
    case Family::tawn: return {tawn(0.98, 0.98), tawn(psi, 0.98), tawn(0.98, psi), tawn(psi, psi)};
    default: return {{signed_tau * (1.5 - 0.5 * signed_tau * signed_tau), 8}};
  }
}

class VectorSearch final : public Search {
 public:
  /// `tau` is that of the unrotated family.
  VectorSearch(Family family, int rotation, double tau, double rows)
      : family_(family),
        rotation_(rotation),
        ranges_(search_ranges(family, tau, rows)),
        maximiser_(started(tau)) {}

  std::vector<PairConstants> trials() override {
    std::vector<PairConstants> copulas;
    for (const ParameterVector& point : maximiser_.wanted())
      copulas.push_back(pair_constants(family_, parameters_at(point), rotation_));
    return copulas;
  }
  void tell(std::span<const double> log_likelihoods) override { maximiser_.tell(log_likelihoods); }
  Estimate result() const override { return {parameters_at(maximiser_.best()), maximiser_.value()}; }

 private:
  /// It rises with the parameter.
  static double coordinate(const SearchRange& range, double parameter) {
    const double distance = std::clamp(parameter, range.least, range.most) - range.pole;
    return distance > 0 ? HostMath().natural_log(distance) : -HostMath().natural_log(-distance);
  }

  std::vector<double> parameters_at(const ParameterVector& point) const {
    std::vector<double> parameters;
    for (const SearchRange& range : ranges_) {
      const double x = point.at(parameters.size());
      const double side = range.pole < range.least ? 1 : -1;
      double parameter =
          std::clamp(range.pole + side * HostMath().exponential(side * x), range.least, range.most);
      for (const double bound : {range.least, range.most}) {
        if (x == coordinate(range, bound)) parameter = bound;
      }
      parameters.push_back(parameter);
    }
    return parameters;
  }

  NewtonMaximiser started(double tau) const {
    ParameterVector low{};
    ParameterVector high{};
    std::vector<ParameterVector> starts = starts_of(family_, tau);
    for (size_t k = 0; k < ranges_.size(); ++k) {
      low.at(k) = coordinate(ranges_[k], ranges_[k].least);
      high.at(k) = coordinate(ranges_[k], ranges_[k].most);
      for (ParameterVector& start : starts) start.at(k) = coordinate(ranges_[k], start.at(k));
    }
    return {static_cast<int>(ranges_.size()), low, high, std::move(starts)};
  }

  Family family_;
  int rotation_;
  std::vector<SearchRange> ranges_;
  NewtonMaximiser maximiser_;
};

}  // namespace

std::unique_ptr<Search> search_for(Family family, int rotation, const Likelihood& likelihood, double tau) {
  // Discrete trials cannot share their quantiles, so Student's profile would gain nothing for its many
  // trials.
  if (family > Family::joe || (family == Family::student && likelihood.is_discrete))
    return std::make_unique<VectorSearch>(family, rotation, rotation % 180 == 0 ? tau : -tau,
                                          likelihood.effective_observations);
  const double slack = likelihood.has_ranges || likelihood.is_discrete ? tuning::kRangeSlack : 1;
  if (family == Family::student) return std::make_unique<StudentSearch>(slack, likelihood.has_ranges);
  return std::make_unique<ScalarSearch>(family, rotation, slack);
}

std::unique_ptr<Search> search_at(const copula::Pair& pair) { return std::make_unique<FixedSearch>(pair); }

}  // namespace isokern::detail
