#include "ops/copula/fit/newton.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/copula/tuning.hpp"

namespace isokern::detail {

NewtonMaximiser::NewtonMaximiser(int size, const Vector& low, const Vector& high, std::vector<Vector> starts)
    : size_(size), low_(low), high_(high), wanted_(std::move(starts)), radius_(tuning::kFirstRadius) {}

void NewtonMaximiser::tell(std::span<const double> values) {
  const std::vector<Vector> points = std::exchange(wanted_, {});
  if (stage_ == Stage::differences) return take_differences(points, values);
  if (stage_ == Stage::step) return take_step(points[0], values[0]);
  const auto best = std::ranges::max_element(values);
  best_ = points[best - values.begin()];
  value_ = *best;
  ask_for_differences(true);
}

/// One point along each axis. For the Hessian, also a second along each, and one in each plane of two.
void NewtonMaximiser::ask_for_differences(bool with_hessian) {
  stage_ = Stage::differences;
  is_fresh_ = with_hessian;
  const auto moved = [](Vector point, int axis, double distance) {
    point[axis] += distance;
    return point;
  };
  Vector offsets{};
  for (int i = 0; i < size_; ++i) {
    offsets[i] =
        best_[i] + tuning::kDifferenceStep <= high_[i] ? tuning::kDifferenceStep : -tuning::kDifferenceStep;
    wanted_.push_back(moved(best_, i, offsets[i]));
  }
  for (int i = 0; with_hessian && i < size_; ++i) {
    const double opposite = best_[i] - offsets[i];
    wanted_.push_back(
        moved(best_, i, opposite >= low_[i] && opposite <= high_[i] ? -offsets[i] : 2 * offsets[i]));
    for (int j = 0; j < i; ++j) wanted_.push_back(moved(wanted_[j], i, offsets[i]));
  }
}

void NewtonMaximiser::take_differences(std::span<const Vector> points, std::span<const double> values) {
  const auto offset = [&](size_t k, int axis) { return points[k][axis] - best_[axis]; };
  const auto slope = [&](size_t k, int axis) { return (values[k] - value_) / offset(k, axis); };
  size_t next = size_;
  for (int i = 0; is_fresh_ && i < size_; ++i) {
    hessian_[i][i] = 2 * (slope(i, i) - slope(next, i)) / (offset(i, i) - offset(next, i));
    ++next;
    for (int j = 0; j < i; ++j, ++next) {
      hessian_[i][j] = hessian_[j][i] =
          ((values[next] - values[i]) - (values[j] - value_)) / (offset(i, i) * offset(j, j));
    }
  }
  const Vector old_gradient = gradient_;
  for (int i = 0; i < size_; ++i) gradient_[i] = slope(i, i) - hessian_[i][i] * offset(i, i) / 2;
  if (!is_fresh_) update_hessian(old_gradient);
  propose();
}

/// The symmetric update of rank one, unless it would be mostly rounding.
void NewtonMaximiser::update_hessian(const Vector& old_gradient) {
  Vector miss{};
  double along = 0;
  double misses = 0;
  double length = 0;
  for (int i = 0; i < size_; ++i) {
    miss[i] = gradient_[i] - old_gradient[i];
    for (int j = 0; j < size_; ++j) miss[i] -= hessian_[i][j] * last_step_[j];
    along += miss[i] * last_step_[i];
    misses += miss[i] * miss[i];
    length += last_step_[i] * last_step_[i];
  }
  if (!(along * along > 0.01 * misses * length)) return;
  for (int i = 0; i < size_; ++i) {
    for (int j = 0; j < size_; ++j) hessian_[i][j] += miss[i] * miss[j] / along;
  }
}

/// Sets the free parts of `step` to the model's maximum given the others, if it is concave in them.
bool NewtonMaximiser::solve_on_face(const std::array<bool, 3>& is_free, Vector& step) const {
  std::array<Vector, 3> matrix{};
  Vector right{};
  for (int i = 0; i < size_; ++i) {
    if (is_free[i]) {
      for (int j = 0; j < size_; ++j) matrix[i][j] = -hessian_[i][j];
    } else {
      matrix[i][i] = 1;
    }
    right[i] = is_free[i] ? gradient_[i] : step[i];
  }
  for (int i = 0; i < size_; ++i) {
    if (!(matrix[i][i] > 0)) return false;
    for (int row = 0; row < size_; ++row) {
      if (row == i) continue;
      const double factor = matrix[row][i] / matrix[i][i];
      for (int j = 0; j < size_; ++j) matrix[row][j] -= factor * matrix[i][j];
      right[row] -= factor * right[i];
    }
  }
  for (int i = 0; i < size_; ++i) step[i] = right[i] / matrix[i][i];
  return true;
}

/// The model's maximum lies inside some face of the box, each of whose variables is free or at one of its
/// bounds.
NewtonMaximiser::Proposal NewtonMaximiser::best_in_region() const {
  Vector low{};
  Vector high{};
  for (int i = 0; i < size_; ++i) {
    low[i] = std::max(low_[i], best_[i] - radius_);
    high[i] = std::min(high_[i], best_[i] + radius_);
  }
  Proposal best{best_, 0};
  for (int face = 0; face < (size_ == 2 ? 9 : 27); ++face) {
    std::array<bool, 3> is_free{};
    Vector point{};
    Vector step{};
    for (int i = 0, digits = face; i < size_; ++i, digits /= 3) {
      is_free[i] = digits % 3 == 0;
      point[i] = digits % 3 == 1 ? low[i] : high[i];
      step[i] = point[i] - best_[i];
    }
    bool is_inside = solve_on_face(is_free, step);
    double gain = 0;
    for (int i = 0; i < size_; ++i) {
      if (is_free[i]) point[i] = best_[i] + step[i];
      is_inside = is_inside && point[i] >= low[i] && point[i] <= high[i];
      gain += gradient_[i] * step[i];
      for (int j = 0; j < size_; ++j) gain += hessian_[i][j] * step[i] * step[j] / 2;
    }
    if (is_inside && gain > best.gain) best = {point, gain};
  }
  return best;
}

void NewtonMaximiser::propose() {
  const Proposal proposal = best_in_region();
  if (proposal.gain < tuning::kLeastGain || steps_++ == tuning::kMostNewtonSteps) return;
  stage_ = Stage::step;
  promised_gain_ = proposal.gain;
  wanted_ = {proposal.point};
}

void NewtonMaximiser::take_step(const Vector& point, double value) {
  double length = 0;
  for (int i = 0; i < size_; ++i) length = std::max(length, std::abs(point[i] - best_[i]));
  const double gain = value - value_;
  if (!(gain > 0)) {
    radius_ = length / 4;
    return is_fresh_ ? propose() : ask_for_differences(true);
  }
  for (int i = 0; i < size_; ++i) last_step_[i] = point[i] - best_[i];
  best_ = point;
  value_ = value;
  const double ratio = gain / promised_gain_;
  const bool was_limited = length > 0.99 * radius_;
  const bool was_foreseen = std::abs(ratio - 1) < 0.25;
  if (gain < tuning::kLastGain && was_foreseen && !was_limited) return;
  if (ratio < 0.25) radius_ = length / 2;
  if (ratio > 0.75 && was_limited) radius_ *= 2;
  ask_for_differences(!was_foreseen || was_limited);
}

}  // namespace isokern::detail
