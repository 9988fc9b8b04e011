#include "ops/copula/fit/brent.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace isokern::detail {
namespace {

constexpr double kGoldenShare = 0.3819660112501051;
constexpr int kMostBrentTurns = 100;

/// From `best` to the vertex of the parabola through the three. It is not finite if they lie on a line.
double step_to_vertex(const BrentMaximiser::Point& best, const BrentMaximiser::Point& a,
                      const BrentMaximiser::Point& b) {
  const double with_a = (best.x - a.x) * (best.value - b.value);
  const double with_b = (best.x - b.x) * (best.value - a.value);
  return ((best.x - b.x) * with_b - (best.x - a.x) * with_a) / (2 * (with_a - with_b));
}

}  // namespace

BrentMaximiser::BrentMaximiser(std::span<const double> grid, std::function<double(double)> tolerance)
    : tolerance_(std::move(tolerance)), wanted_(grid.begin(), grid.end()) {}

void BrentMaximiser::tell(std::span<const double> values) {
  if (stage_ == Stage::grid) return take_grid(values);
  Point next{wanted_[0], values[0]};
  wanted_.clear();
  if (stage_ == Stage::beside_end) {
    // An end is the maximum unless the function rises from it.
    if (!(next.value > best_.value)) return;
    second_ = std::exchange(best_, next);
    return start_refining();
  }
  if (next.value > best_.value) std::swap(next, best_);
  (next.x < best_.x ? low_ : high_) = next.x;
  if (next.value > third_.value) third_ = next;
  if (third_.value > second_.value) std::swap(second_, third_);
  choose_step();
}

void BrentMaximiser::take_grid(std::span<const double> values) {
  const std::vector<double> grid = std::exchange(wanted_, {});
  const auto point = [&](size_t k) { return Point{grid[k], values[k]}; };
  const size_t best = std::ranges::max_element(values) - values.begin();
  best_ = point(best);
  if (best > 0 && best + 1 < grid.size()) {
    second_ = point(best - 1);
    third_ = point(best + 1);
    return start_refining();
  }
  third_ = point(best == 0 ? 1 : best - 1);
  stage_ = Stage::beside_end;
  wanted_ = {best_.x + std::copysign(tolerance_(best_.x), third_.x - best_.x)};
}

/// The best point lies between the other two, and is no lower than either.
void BrentMaximiser::start_refining() {
  stage_ = Stage::refining;
  low_ = std::min(second_.x, third_.x);
  high_ = std::max(second_.x, third_.x);
  if (second_.value < third_.value) std::swap(second_, third_);
  step_before_ = last_step_ = high_ - low_;
  choose_step();
}

void BrentMaximiser::choose_step() {
  const double x = best_.x;
  const double least = tolerance_(x);
  const double far_side = x - low_ > high_ - x ? low_ - x : high_ - x;
  if (turns_++ == kMostBrentTurns || std::abs(far_side) <= 2 * least) return;
  double step = step_to_vertex(best_, second_, third_);
  // Parabolas are trusted while their steps shrink.
  if (std::abs(step) < std::abs(step_before_) / 2 && x + step > low_ && x + step < high_) {
    step_before_ = last_step_;
  } else {
    step = kGoldenShare * far_side;
    step_before_ = far_side;
  }
  if (std::min({std::abs(step), x + step - low_, high_ - x - step}) < least)
    step = std::copysign(least, far_side);
  last_step_ = step;
  wanted_ = {x + step};
}

BrentMaximiser::Point maximise(FunctionRef<double(double)> function, std::span<const double> grid,
                               std::function<double(double)> tolerance) {
  BrentMaximiser maximiser(grid, std::move(tolerance));
  while (!maximiser.wanted().empty()) {
    std::vector<double> values = maximiser.wanted();
    for (double& value : values) value = function(value);
    maximiser.tell(values);
  }
  return maximiser.best();
}

}  // namespace isokern::detail
