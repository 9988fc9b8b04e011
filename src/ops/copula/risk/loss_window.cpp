#include "ops/copula/risk/loss_window.hpp"

#include <algorithm>
#include <ranges>

namespace isokern::detail {
namespace {

// The slope of the quantiles is taken this many standard deviations of the rank to either side. It decides
// bits.
constexpr double kSlopeReach = 2;
// Where few losses lie beyond the level, their count has a longer tail than its deviation tells.
constexpr double kSpareRanks = 32;

double rank_deviation(double level, int64_t count) {
  return std::sqrt(static_cast<double>(count) * level * (1 - level));
}

PartialSum exact_sum_of(std::vector<double>& terms) {
  return PartialSum(Array::wrap(terms.data(), {std::ssize(terms)}, DType::float64), Device("serial"));
}

}  // namespace

int64_t losses_beyond(double level, int64_t total) {
  const double within = std::ceil(static_cast<double>(total) * level);
  return within < static_cast<double>(total) ? total - static_cast<int64_t>(within) : 0;
}

LossWindow::LossWindow(double level, int64_t total, double reach, double origin)
    : level_(level),
      total_(total),
      reach_(reach),
      origin_(origin),
      sum_(exact_sum_of(terms_)),
      sum_of_squares_(sum_) {}

void LossWindow::add(std::span<const double> losses, int64_t seen) {
  for (const double loss : losses) {
    if (loss <= floor_) continue;
    if (loss < ceiling_) {
      ++kept_[loss];
      ++kept_count_;
    } else {
      const double term = terms_.emplace_back(loss - origin_);
      squares_.push_back(term * term);
      ++greater_count_;
    }
  }
  const double middle = static_cast<double>(seen) * (1 - level_);
  const double margin = reach_ * rank_deviation(level_, seen) + kSpareRanks;
  while (!kept_.empty() && static_cast<double>(greater_count_ + kept_.rbegin()->second) < middle - margin)
    lower_ceiling();
  while (!kept_.empty() &&
         static_cast<double>(greater_count_ + kept_count_ - kept_.begin()->second) > middle + margin) {
    floor_ = kept_.begin()->first;
    kept_count_ -= kept_.begin()->second;
    kept_.erase(kept_.begin());
  }
  settle_sums();
}

void LossWindow::lower_ceiling() {
  const auto [loss, count] = *kept_.rbegin();
  kept_.erase(std::prev(kept_.end()));
  ceiling_ = loss;
  kept_count_ -= count;
  greater_count_ += count;
  // A product with the count would be rounded, but those with its powers of two are not.
  const double term = loss - origin_;
  for (int64_t rest = count; rest != 0; rest &= rest - 1) {
    const auto times = static_cast<double>(rest & -rest);
    terms_.push_back(term * times);
    squares_.push_back(term * term * times);
  }
}

void LossWindow::settle_sums() {
  if (terms_.empty()) return;
  sum_ = sum_ + exact_sum_of(terms_);
  sum_of_squares_ = sum_of_squares_ + exact_sum_of(squares_);
  terms_.clear();
  squares_.clear();
}

std::optional<double> LossWindow::kept_at(int64_t rank) const {
  int64_t passed = greater_count_;
  if (rank < passed) return {};
  for (const auto& [loss, count] : std::views::reverse(kept_)) {
    passed += count;
    if (rank < passed) return loss;
  }
  return {};
}

std::optional<copula::Risk> LossWindow::finish() && {
  const int64_t rank = losses_beyond(level_, total_);
  const double deviation = rank_deviation(level_, total_);
  const double ranks_aside = std::ceil(kSlopeReach * deviation);
  const std::optional<double> quantile = kept_at(rank);
  const std::optional<double> high = kept_at(rank - static_cast<int64_t>(ranks_aside));
  const std::optional<double> low = kept_at(rank + static_cast<int64_t>(ranks_aside));
  if (!quantile || !high || !low) return {};
  while (kept_.rbegin()->first > *quantile) lower_ceiling();
  settle_sums();

  // The moments of max(loss - quantile, 0) over all losses.
  const auto total = static_cast<double>(total_);
  const double shift = *quantile - origin_;
  const auto sum = sum_.result().item<double>();
  const double excess = std::max(sum - static_cast<double>(greater_count_) * shift, 0.0);
  const double squared_excess = sum_of_squares_.result().item<double>() - shift * (sum + excess);
  const double variance = std::max(squared_excess - excess * (excess / total), 0.0) / (total - 1);
  return copula::Risk{.level = level_,
                      .value_at_risk = *quantile,
                      .value_at_risk_error = deviation * (*high - *low) / (2 * ranks_aside),
                      .expected_shortfall = *quantile + excess / (total * (1 - level_)),
                      .expected_shortfall_error = std::sqrt(variance / total) / (1 - level_)};
}

}  // namespace isokern::detail
