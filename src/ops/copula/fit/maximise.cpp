#include "ops/copula/fit/maximise.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace isokern::detail {
namespace {

constexpr double kGoldenShare = 0.3819660112501051;
constexpr int kMostTurns = 100;

/// From `best` to the vertex of the parabola through the three. It is not finite if they lie on a line.
double step_to_vertex(const Probe& best, const Probe& a, const Probe& b) {
  const double with_a = (best.place - a.place) * (best.height - b.height);
  const double with_b = (best.place - b.place) * (best.height - a.height);
  return ((best.place - b.place) * with_b - (best.place - a.place) * with_a) / (2 * (with_a - with_b));
}

/// `best` lies between the other two, and is no lower than either.
Probe refined(FunctionRef<double(double)> function, Probe best, Probe second, Probe third,
              FunctionRef<double(double)> tolerance) {
  double low = std::min(second.place, third.place);
  double high = std::max(second.place, third.place);
  if (second.height < third.height) std::swap(second, third);
  double last_step = high - low;
  double step_before = last_step;
  for (int turn = 0; turn < kMostTurns; ++turn) {
    const double least = tolerance(best.place);
    const double far_side = best.place - low > high - best.place ? low - best.place : high - best.place;
    if (std::abs(far_side) <= 2 * least) break;
    double step = step_to_vertex(best, second, third);
    // Parabolas are trusted while their steps shrink.
    if (std::abs(step) < std::abs(step_before) / 2 && best.place + step > low && best.place + step < high) {
      step_before = last_step;
    } else {
      step = kGoldenShare * far_side;
      step_before = far_side;
    }
    if (std::min({std::abs(step), best.place + step - low, high - best.place - step}) < least)
      step = std::copysign(least, far_side);
    last_step = step;

    Probe next{best.place + step, function(best.place + step)};
    if (next.height > best.height) std::swap(next, best);
    (next.place < best.place ? low : high) = next.place;
    if (next.height > third.height) third = next;
    if (third.height > second.height) std::swap(second, third);
  }
  return best;
}

}  // namespace

Probe maximise(FunctionRef<double(double)> function, std::span<const double> grid,
               FunctionRef<double(double)> tolerance) {
  std::vector<Probe> probes;
  for (const double place : grid) probes.push_back({place, function(place)});
  const auto best = std::ranges::max_element(probes, {}, &Probe::height);
  if (best != probes.begin() && best != probes.end() - 1)
    return refined(function, *best, best[-1], best[1], tolerance);
  // An end is the maximum unless the function rises from it.
  const Probe& neighbour = best == probes.begin() ? best[1] : best[-1];
  const double inside = best->place + std::copysign(tolerance(best->place), neighbour.place - best->place);
  const Probe near{inside, function(inside)};
  return near.height > best->height ? refined(function, near, *best, neighbour, tolerance) : *best;
}

}  // namespace isokern::detail
