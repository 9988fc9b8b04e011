#include "ops/copula/fit/selection.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "core/text.hpp"
#include "ops/copula/families/families.hpp"
#include "ops/copula/families/host_math.hpp"
#include "ops/copula/fit/tll.hpp"
#include "ops/copula/fit/trials.hpp"
#include "ops/copula/kernels/batch.hpp"
#include "ops/copula/tasks.hpp"
#include "ops/copula/tuning.hpp"

namespace isokern {
namespace detail {
namespace {

using copula::Family;
using copula::FitSummary;

struct Candidate {
  Family family;
  int rotation;
  /// With it, nothing is left to search for.
  std::optional<copula::Pair> fixed{};
  Estimate estimate{};

  double parameters() const { return fixed ? fixed->parameter_count() : parameter_count(family); }
};

using Candidates = std::vector<Candidate>;
/// For the sample of that index, which has so many complete rows. The order is that in which they win ties.
using CandidateRule = FunctionRef<Candidates(size_t, int64_t)>;

Candidates all_candidates(const FitControls& controls, const PairSample& sample, int64_t observations) {
  if (std::isnan(sample.tau) || observations < std::min(sample.rows(), tuning::kLeastCompleteRows))
    return {{Family::indep, 0}};
  std::vector<int> rotations = sample.tau > 0 ? std::vector{0, 180} : std::vector{90, 270};
  if (!sample.has_sure_sign) rotations = {0, 90, 180, 270};
  if (!controls.rotations.empty()) rotations = controls.rotations;
  Candidates candidates;
  for (int code = 0; code < kFamilyCount; ++code) {
    const auto family = static_cast<Family>(code);
    if (controls.families.empty() ? family == Family::tll
                                  : std::ranges::count(controls.families, family) == 0)
      continue;
    for (const int rotation : can_rotate(family) ? rotations : std::vector{0})
      candidates.push_back({family, rotation});
  }
  return candidates;
}

/// The selection for some samples whose likelihoods are in memory together.
class GroupSelection {
 public:
  GroupSelection(const FitControls& controls, std::span<const PairSample> samples, CandidateRule rule)
      : controls_(&controls), samples_(samples), likelihoods_(samples.size()) {
    const int threads = controls.device.is_gpu() ? 1 : threads_for(controls.device, std::ssize(samples), 1);
    for_each_long_task(threads, std::ssize(samples),
                       [&](int64_t k, int) { likelihoods_[k] = Likelihood(samples[k], controls.clip); });
    for (size_t k = 0; k < samples.size(); ++k) candidates_.push_back(rule(k, likelihoods_[k].observations));
  }

  void estimate(FunctionRef<void(double)> progress) {
    fix_grids();
    std::vector<std::pair<Candidate*, std::unique_ptr<Search>>> searches;
    std::vector<SearchJob> jobs;
    std::vector<SearchJob> short_jobs;
    for (size_t k = 0; k < samples_.size(); ++k) {
      for (Candidate& each : candidates_[k]) {
        if (each.family == Family::indep) continue;
        searches.emplace_back(
            &each, each.fixed ? search_at(*each.fixed)
                              : search_for(each.family, each.rotation, likelihoods_[k], samples_[k].tau));
        // No thread should start one of these last.
        const bool is_long = each.family == Family::student || each.family == Family::tawn;
        (is_long ? jobs : short_jobs).push_back({k, searches.back().second.get()});
      }
    }
    jobs.insert(jobs.end(), short_jobs.begin(), short_jobs.end());
    run_searches(controls_->device, controls_->clip, likelihoods_, jobs, progress);
    for (const auto& [candidate, search] : searches) candidate->estimate = search->result();
    progress(1);
  }

  copula::Pair winner(size_t k) const {
    const Candidates& rivals = candidates_[k];
    const Candidate* best =
        &*std::ranges::min_element(rivals, {}, [&](const Candidate& each) { return criterion(k, each); });
    // AIC often takes chance for dependence, which can be strong where ties hide it.
    if (samples_[k].is_tied && rivals.front().family == Family::indep &&
        penalised(k, *best, copula::Criterion::bic) >= 0)
      best = &rivals.front();
    const Estimate& found = best->estimate;
    return PairAccess::with_summary(
        best->fixed ? *best->fixed : copula::Pair(best->family, found.parameters, best->rotation),
        FitSummary{likelihoods_[k].observations, best->parameters(), found.log_likelihood});
  }

 private:
  double penalised(size_t k, const Candidate& candidate, copula::Criterion kind) const {
    const double rows = std::max(likelihoods_[k].effective_observations, 1.0);
    const double penalty = kind == copula::Criterion::aic ? 2 : HostMath().natural_log(rows);
    return candidate.parameters() * penalty - 2 * candidate.estimate.log_likelihood;
  }

  double criterion(size_t k, const Candidate& candidate) const {
    // Ties can hide all that tells families apart, and then rounding must not choose.
    const bool is_preferred = samples_[k].is_tied && candidate.family == Family::gaussian;
    return penalised(k, candidate, controls_->criterion) - (is_preferred ? 1 : 0);
  }

  void fix_grids() {
    std::vector<const PairSample*> samples;
    std::vector<Candidate*> waiting;
    for (size_t k = 0; k < samples_.size(); ++k) {
      for (Candidate& candidate : candidates_[k]) {
        if (candidate.family != Family::tll || candidate.fixed) continue;
        samples.push_back(&samples_[k]);
        waiting.push_back(&candidate);
      }
    }
    const std::vector<copula::Pair> pairs = estimate_tll(controls_->device, samples);
    for (size_t k = 0; k < pairs.size(); ++k) waiting[k]->fixed = pairs[k];
  }

  const FitControls* controls_;
  std::span<const PairSample> samples_;
  std::vector<Likelihood> likelihoods_;
  std::vector<Candidates> candidates_;
};

std::vector<copula::Pair> best_pairs(const FitControls& controls, std::span<const PairSample> samples,
                                     CandidateRule rule, FunctionRef<void(double)> progress) {
  // Ranges take up to 12 numbers of each argument for a row.
  const int64_t rows = std::min(tuning::kRowsPerGroup, launch_numbers(controls.device) / 16);
  const size_t most = std::max<int64_t>(rows / samples[0].rows(), 1);
  std::vector<copula::Pair> pairs;
  for (size_t first = 0; first < samples.size(); first += most) {
    const size_t count = std::min(most, samples.size() - first);
    GroupSelection group(controls, samples.subspan(first, count),
                         [&](size_t k, int64_t observations) { return rule(first + k, observations); });
    group.estimate([&](double share) {
      progress((static_cast<double>(first) + share * static_cast<double>(count)) /
               static_cast<double>(samples.size()));
    });
    for (size_t k = 0; k < count; ++k) pairs.push_back(group.winner(k));
  }
  return pairs;
}

}  // namespace

std::vector<copula::Pair> select_pairs(const FitControls& controls, std::span<const PairSample> samples,
                                       FunctionRef<void(double)> progress) {
  const auto rule = [&](size_t k, int64_t observations) {
    return all_candidates(controls, samples[k], observations);
  };
  return best_pairs(controls, samples, rule, progress);
}

std::vector<copula::Pair> refit_pairs(const FitControls& controls, std::span<const PairSample> samples,
                                      std::span<const copula::Edge> edges) {
  // The searches that need a tau start from that of the edge.
  std::vector<PairSample> with_taus(samples.begin(), samples.end());
  for (size_t k = 0; k < edges.size(); ++k) with_taus[k].tau = edges[k].pair.tau();
  const auto rule = [&](size_t k, int64_t) {
    return Candidates{{edges[k].pair.family(), edges[k].pair.rotation()}};
  };
  return best_pairs(controls, with_taus, rule, [](double) {});
}

std::vector<copula::Pair> summarise_pairs(const FitControls& controls, std::span<const PairSample> samples,
                                          std::span<const copula::Edge> edges) {
  const auto rule = [&](size_t k, int64_t) {
    return Candidates{{edges[k].pair.family(), edges[k].pair.rotation(), edges[k].pair}};
  };
  return best_pairs(controls, samples, rule, [](double) {});
}

}  // namespace detail

namespace copula {

using namespace detail;

Criterion parse_criterion(std::string_view name) {
  constexpr std::array<std::string_view, 2> kNames = {"aic", "bic"};
  return parse_choice<Criterion>("criterion", name, kNames);
}

double FitSummary::aic() const { return 2 * (parameter_count - log_likelihood); }

double FitSummary::bic() const {
  return parameter_count * HostMath().natural_log(static_cast<double>(observations)) - 2 * log_likelihood;
}

}  // namespace copula
}  // namespace isokern
