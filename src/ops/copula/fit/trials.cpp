#include "ops/copula/fit/trials.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>
#include <vector>

#include "core/placement.hpp"
#include "isokern/reduce.hpp"
#include "ops/copula/kernels/batch.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/tasks.hpp"
#include "ops/copula/tuning.hpp"

namespace isokern::detail {
namespace {

Clip clip_for(const LikelihoodPart& part, const Clip& clip) {
  return part.kind == LikelihoodPart::Kind::ranges ? kBoundsClip : clip;
}

PairBatch batch_for(const LikelihoodPart& part, const Clip& clip) {
  return {part.kind == LikelihoodPart::Kind::discrete, clip_for(part, clip)};
}

/// `address(column, side)` says where a column of the first or the second argument is.
template <class Address>
BatchItem item_of(const LikelihoodPart& part, const Address& address) {
  BatchItem item{
      .count = part.first.size(), .first = address(part.first, 0), .second = address(part.second, 1)};
  if (part.left_limits) {
    item.first_left = address((*part.left_limits)[0], 0);
    item.second_left = address((*part.left_limits)[1], 1);
  }
  if (part.weights) item.weights = address(*part.weights, 1);
  return item;
}

/// One part of a likelihood on the CPU. It keeps its arguments' scores for as long as the trials share them.
class CachedPart {
 public:
  CachedPart(const Device& device, const Clip& clip, const LikelihoodPart& part, const BatchItem& item)
      : device_(device),
        clip_(clip),
        part_(&part),
        item_(item),
        results_(Array::empty({item.count}, DType::float64)) {}

  double log_likelihood(const PairConstants& constants) {
    BatchItem item = item_;
    item.result = results_.data<double>();
    uint32_t task = part_->task;
    if (part_->kind != LikelihoodPart::Kind::discrete) {
      update_scores(constants);
      item.first = scores_.data<double>();
      item.second = item.first + item.count;
      task |= TAKE_SCORES;
    }
    PairBatch batch = batch_for(*part_, clip_);
    batch.add(constants, task, item);
    batch.run(device_, item.count, results_, results_, results_);
    if (part_->kind == LikelihoodPart::Kind::ranges) return part_->log_chance(item.result);
    return sum(results_, {.device = device_}).item<double>();
  }

 private:
  void update_scores(const PairConstants& constants) {
    const std::vector<double>& values = constants.values;
    const std::array key = {static_cast<double>(constants.family), values[FIRST_SIGN], values[SECOND_SIGN],
                            constants.family == STUDENT_FAMILY ? values[NU] : 0};
    if (key == scores_key_) return;
    scores_key_ = key;
    if (scores_.size() == 0) scores_ = Array::empty({2 * item_.count}, DType::float64);
    kernels_for<CopulaKernels>(device_).pair(device_, {.op = constants.op(GIVE_SCORES),
                                                       .clip = clip_for(*part_, clip_),
                                                       .constants = const_cast<double*>(values.data()),
                                                       .count = item_.count,
                                                       .first = part_->first.raw_data(),
                                                       .second = part_->second.raw_data(),
                                                       .hfunc1 = scores_.data<double>(),
                                                       .hfunc2 = scores_.data<double>() + item_.count});
  }

  Device device_;
  Clip clip_;
  const LikelihoodPart* part_;
  BatchItem item_;
  Array results_;
  Array scores_;
  /// No copula has signs of 0.
  std::array<double, 4> scores_key_{};
};

class TrialRunner {
 public:
  TrialRunner(const Device& device, const Clip& clip, std::span<const Likelihood> likelihoods);

  void run_side_by_side(std::span<const SearchJob> jobs, FunctionRef<void(double)> progress) const;
  void run_in_rounds(std::span<const SearchJob> jobs, FunctionRef<void(double)> progress) const;

 private:
  /// One part of the likelihood of one copula.
  struct Trial {
    const PairConstants* constants;
    const LikelihoodPart* part;
    BatchItem item;
    double* total;
  };

  /// Of one kind.
  void add_to_totals(std::span<const Trial> trials) const;

  Device device_;
  Clip clip_;
  std::span<const Likelihood> likelihoods_;
  /// On a GPU: the columns of all parts.
  Array firsts_;
  Array seconds_;
  /// Where the columns of each sample's parts are.
  std::vector<std::vector<BatchItem>> items_;
};

TrialRunner::TrialRunner(const Device& device, const Clip& clip, std::span<const Likelihood> likelihoods)
    : device_(device), clip_(clip), likelihoods_(likelihoods) {
  const auto find_items = [&](const auto& address) {
    items_.assign(likelihoods.size(), {});
    for (size_t k = 0; k < likelihoods.size(); ++k) {
      for (const LikelihoodPart& part : likelihoods[k].parts) items_[k].push_back(item_of(part, address));
    }
  };
  std::array<int64_t, 2> sizes{};
  find_items([&](const Array& column, int side) {
    sizes.at(side) += column.size();
    return column.data<double>();
  });
  if (!device.is_gpu()) return;
  firsts_ = Array::empty({sizes[0]}, DType::float64, device);
  seconds_ = Array::empty({sizes[1]}, DType::float64, device);
  std::array next = {firsts_.data<double>(), seconds_.data<double>()};
  find_items([&](const Array& column, int side) {
    transfer(device, next.at(side), column.device(), column.raw_data(),
             column.size() * int64_t{sizeof(double)});
    return std::exchange(next.at(side), next.at(side) + column.size());
  });
}

void TrialRunner::run_side_by_side(std::span<const SearchJob> jobs,
                                   FunctionRef<void(double)> progress) const {
  const bool is_short = likelihoods_[jobs[0].sample].observations < tuning::kManyRows;
  const Device device = is_short ? Device("serial") : device_;
  std::atomic<int64_t> done{0};
  const auto run_search = [&](int64_t index, int rank) {
    const SearchJob& job = jobs[index];
    std::vector<CachedPart> parts;
    for (const LikelihoodPart& part : likelihoods_[job.sample].parts)
      parts.emplace_back(device, clip_, part, items_[job.sample][parts.size()]);
    for (auto trials = job.search->trials(); !trials.empty(); trials = job.search->trials()) {
      std::vector<double> totals(trials.size(), -0.0);
      for (size_t k = 0; k < trials.size(); ++k) {
        InterruptScope::poll();
        for (CachedPart& part : parts) totals[k] += part.log_likelihood(trials[k]);
      }
      job.search->tell(totals);
    }
    const int64_t finished = ++done;
    if (rank == 0) progress(static_cast<double>(finished) / static_cast<double>(jobs.size()));
  };
  for_each_long_task(is_short ? threads_for(device_, std::ssize(jobs), 1) : 1, std::ssize(jobs), run_search);
}

void TrialRunner::run_in_rounds(std::span<const SearchJob> jobs, FunctionRef<void(double)> progress) const {
  std::vector<SearchJob> active(jobs.begin(), jobs.end());
  while (!active.empty()) {
    std::vector<std::vector<PairConstants>> copulas(active.size());
    std::vector<std::vector<double>> totals(active.size());
    std::array<std::vector<Trial>, 3> by_kind;
    for (size_t k = 0; k < active.size(); ++k) {
      copulas[k] = active[k].search->trials();
      totals[k].assign(copulas[k].size(), -0.0);
      const std::vector<LikelihoodPart>& parts = likelihoods_[active[k].sample].parts;
      for (size_t trial = 0; trial < copulas[k].size(); ++trial) {
        for (size_t part = 0; part < parts.size(); ++part) {
          by_kind.at(static_cast<size_t>(parts[part].kind))
              .push_back(
                  {&copulas[k][trial], &parts[part], items_[active[k].sample][part], &totals[k][trial]});
        }
      }
    }
    for (const std::vector<Trial>& trials : by_kind) add_to_totals(trials);
    std::vector<SearchJob> still_active;
    for (size_t k = 0; k < active.size(); ++k) {
      if (copulas[k].empty()) continue;
      active[k].search->tell(totals[k]);
      still_active.push_back(active[k]);
    }
    active = std::move(still_active);
    progress(1 - static_cast<double>(active.size()) / static_cast<double>(jobs.size()));
  }
}

void TrialRunner::add_to_totals(std::span<const Trial> trials) const {
  int64_t rows = 1;
  for (const Trial& trial : trials) rows = std::max(rows, trial.item.count);
  const size_t most = std::max<int64_t>(std::min(tuning::kTermsPerLaunch, launch_numbers(device_)) / rows, 1);
  for (size_t first = 0; first < trials.size(); first += most) {
    InterruptScope::poll();
    const std::span some = trials.subspan(first, std::min(most, trials.size() - first));
    const Array terms = Array::empty({std::ssize(some), rows}, DType::float64, device_);
    PairBatch batch = batch_for(*some[0].part, clip_);
    for (const Trial& trial : some) {
      BatchItem item = trial.item;
      item.result = terms.data<double>() + batch.size() * rows;
      batch.add(*trial.constants, trial.part->task, item);
    }
    batch.run(device_, rows, firsts_, seconds_, terms);
    std::vector<double> sums(some.size());
    if (some[0].part->kind == LikelihoodPart::Kind::ranges) {
      const Array ends = terms.to(Device());
      for_each_task(
          threads_for(Device(), ends.size(), tuning::kPairsPerThread), std::ssize(some),
          [&](int64_t k, int) { sums[k] = some[k].part->log_chance(ends.data<double>() + k * rows); });
    } else {
      sums = sum(terms, {.axis = 1, .device = device_}).to_vector<double>();
    }
    for (size_t k = 0; k < some.size(); ++k) *some[k].total += sums[k];
  }
}

}  // namespace

void run_searches(const Device& device, const Clip& clip, std::span<const Likelihood> likelihoods,
                  std::span<const SearchJob> jobs, FunctionRef<void(double)> progress) {
  if (jobs.empty()) return;
  const TrialRunner runner(device, clip, likelihoods);
  if (device.is_gpu()) return runner.run_in_rounds(jobs, progress);
  runner.run_side_by_side(jobs, progress);
  // The sums have left their own device in last_device().
  wide_device(device, device);
}

}  // namespace isokern::detail
