#include "ops/copula/fit/selection.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>

#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/copula/families/families.hpp"
#include "ops/copula/families/host_math.hpp"
#include "ops/copula/fit/likelihood.hpp"
#include "ops/copula/operands.hpp"

namespace isokern {
namespace detail {
namespace {

using copula::Family;
using copula::FitSummary;

// From here on, one likelihood keeps all threads busy.
constexpr int64_t kManyRows = 1 << 18;

struct Candidate {
  size_t sample;
  Family family;
  int rotation;
  Estimate result{};
};

/// In the order in which they win ties.
void add_candidates(const Selection& selection, size_t sample, double tau,
                    std::vector<Candidate>& candidates) {
  if (std::isnan(tau)) return candidates.push_back({sample, Family::indep, 0});
  const std::vector<int> by_sign = tau > 0 ? std::vector{0, 180} : std::vector{90, 270};
  for (int code = 0; code < kFamilyCount; ++code) {
    const auto family = static_cast<Family>(code);
    if (!selection.families.empty() && std::ranges::count(selection.families, family) == 0) continue;
    if (!can_rotate(family)) {
      candidates.push_back({sample, family, 0});
      continue;
    }
    for (const int rotation : selection.rotations.empty() ? by_sign : selection.rotations)
      candidates.push_back({sample, family, rotation});
  }
}

void estimate_all(const Selection& selection, std::span<const PairSample> samples,
                  std::span<Candidate> candidates, FunctionRef<void(double)> progress) {
  // Student's takes the longest, so no thread should start it last.
  std::vector<Candidate*> queue;
  for (Candidate& candidate : candidates) queue.push_back(&candidate);
  std::ranges::stable_partition(queue, [](const Candidate* each) { return each->family == Family::student; });

  const bool side_by_side = !selection.device.is_gpu() && samples[0].rows < kManyRows;
  const Device device = side_by_side ? Device("serial") : selection.device;
  std::atomic<int64_t> done{0};
  for_each_task(side_by_side ? threads_for(selection.device, std::ssize(queue), 1) : 1, std::ssize(queue),
                [&](int64_t task, int rank) {
                  Candidate& each = *queue[task];
                  each.result =
                      estimate(device, samples[each.sample], selection.clip, each.family, each.rotation);
                  const int64_t finished = ++done;
                  if (rank == 0) progress(static_cast<double>(finished) / static_cast<double>(queue.size()));
                });
  // The sums have left their own device in last_device().
  wide_device(selection.device, selection.device);
}

}  // namespace

std::vector<copula::Pair> select_pairs(const Selection& selection, std::span<const PairSample> samples,
                                       FunctionRef<void(double)> progress) {
  std::vector<Candidate> candidates;
  for (size_t k = 0; k < samples.size(); ++k) add_candidates(selection, k, samples[k].tau, candidates);
  estimate_all(selection, samples, candidates, progress);

  const auto summary = [&](const Candidate& candidate) {
    return FitSummary{samples[0].rows, parameter_count(candidate.family), candidate.result.log_likelihood};
  };
  const auto criterion = [&](const Candidate& candidate) {
    // Ties can hide all that tells families apart, and then rounding must not choose.
    const bool is_preferred = samples[candidate.sample].is_tied && candidate.family == Family::gaussian;
    const FitSummary fit = summary(candidate);
    return (selection.criterion == copula::Criterion::aic ? fit.aic() : fit.bic()) - (is_preferred ? 1 : 0);
  };
  std::vector<copula::Pair> pairs;
  for (size_t k = 0; k < samples.size(); ++k) {
    const auto rivals = std::ranges::equal_range(candidates, k, {}, &Candidate::sample);
    Candidate best = std::ranges::min(rivals, {}, criterion);
    // AIC often takes chance for dependence, which can be strong where ties hide it.
    if (samples[k].is_tied && rivals.front().family == Family::indep && summary(best).bic() >= 0)
      best = rivals.front();
    pairs.push_back(PairAccess::with_summary(copula::Pair(best.family, best.result.parameters, best.rotation),
                                             summary(best)));
  }
  return pairs;
}

std::vector<copula::Pair> refit_pairs(const Selection& selection, std::span<const PairSample> samples,
                                      std::span<const copula::Edge> edges) {
  std::vector<Candidate> candidates;
  candidates.reserve(edges.size());
  for (size_t k = 0; k < edges.size(); ++k)
    candidates.push_back({k, edges[k].pair.family(), edges[k].pair.rotation()});
  estimate_all(selection, samples, candidates, [](double) {});
  std::vector<copula::Pair> pairs;
  pairs.reserve(candidates.size());
  for (const Candidate& each : candidates)
    pairs.emplace_back(each.family, each.result.parameters, each.rotation);
  return pairs;
}

}  // namespace detail

namespace copula {

using namespace detail;

Criterion parse_criterion(std::string_view name) {
  constexpr std::array<std::string_view, 2> kNames = {"aic", "bic"};
  return parse_choice<Criterion>("criterion", name, kNames);
}

double FitSummary::aic() const { return 2 * (static_cast<double>(parameter_count) - log_likelihood); }

double FitSummary::bic() const {
  return static_cast<double>(parameter_count) * HostMath().natural_log(static_cast<double>(observations)) -
         2 * log_likelihood;
}

}  // namespace copula
}  // namespace isokern
