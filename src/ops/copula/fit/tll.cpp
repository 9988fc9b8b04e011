#include "ops/copula/fit/tll.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/placement.hpp"
#include "isokern/math.hpp"
#include "ops/copula/families/constants.hpp"
#include "ops/copula/families/host_math.hpp"
#include "ops/copula/kernels/batch.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/tasks.hpp"
#include "ops/copula/tuning.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kGridCells = int64_t{tuning::kGridSize} * tuning::kGridSize;

using TwoColumns = std::array<std::vector<double>, 2>;

/// The rows' numbers, with each discrete one at the point of its interval that `share(row, side)` names.
template <class Share>
TwoColumns within_intervals(const CompleteRows& rows, const Share& share) {
  TwoColumns points = rows.values;
  for (const int side : {0, 1}) {
    const std::vector<double>& lefts = rows.left_limits.at(side);
    for_each_polled(0, std::ssize(lefts), [&](int64_t row) {
      points.at(side)[row] -= (points.at(side)[row] - lefts[row]) * share(row, side);
    });
  }
  return points;
}

double jitter_of(int64_t row, int side) {
  // The last word sets these counters apart from those of samples and of ties.
  const dialect::Quad bits = dialect::philox({static_cast<uint32_t>(row), 0, 0, 2}, 0, 0);
  return ((side == 0 ? bits.x : bits.y) + 0.5) * 0x1p-32;
}

void standardise(std::vector<double>& values, const CompleteRows& rows) {
  const auto count = static_cast<double>(rows.size());
  double mean = 0;
  for (int64_t row = 0; row < rows.size(); ++row) mean += rows.weight(row) * values[row] / count;
  double variance = 0;
  for (int64_t row = 0; row < rows.size(); ++row) {
    values[row] -= mean;
    variance += rows.weight(row) * values[row] * values[row] / count;
  }
  const double scale = variance > 0 ? 1 / std::sqrt(variance) : 0;
  for (double& value : values) value *= scale;
}

double correlation_of_standardised(const TwoColumns& columns, const CompleteRows& rows) {
  double total = 0;
  for (int64_t row = 0; row < rows.size(); ++row)
    total += rows.weight(row) * columns[0][row] * columns[1][row];
  return total / static_cast<double>(rows.size());
}

/// By alternating conditional expectations, each a moving average over two fifths of the rows in `orders`.
double maximal_correlation(TwoColumns transforms, const std::array<std::vector<int64_t>, 2>& orders,
                           const CompleteRows& rows) {
  const int64_t count = rows.size();
  const int64_t reach = std::min(ceil_div(count, 5), (count - 1) / 2);
  std::vector<double> sums(count + 1);
  double correlation = 0;
  for (int turn = 0; turn < tuning::kMostAceTurns; ++turn) {
    for (const int side : {1, 0}) {
      const std::vector<int64_t>& order = orders.at(side);
      for_each_polled(0, count, [&](int64_t k) {
        sums[k + 1] = sums[k] + rows.weight(order[k]) * transforms.at(1 - side)[order[k]];
      });
      for_each_polled(0, count, [&](int64_t k) {
        const int64_t middle = std::clamp(k, reach, count - 1 - reach);
        transforms.at(side)[order[k]] = sums[middle + reach + 1] - sums[middle - reach];
      });
      standardise(transforms.at(side), rows);
    }
    InterruptScope::poll();
    const double before = std::exchange(correlation, correlation_of_standardised(transforms, rows));
    if (std::abs(correlation - before) < tuning::kGridTolerance) break;
  }
  return correlation;
}

/// A sample's normal scores, and the covariance of its kernel.
struct KernelEstimate {
  CompleteRows rows;
  TwoColumns scores;
  double variance = 0;
  double rho = 0;

  explicit KernelEstimate(const PairSample& sample) : rows(sample) {
    HostMath math;
    const TwoColumns points = within_intervals(rows, jitter_of);
    const auto count = static_cast<double>(rows.size());
    const std::array orders = {rows_in_order(points[0]), rows_in_order(points[1])};
    for (const int side : {0, 1}) {
      scores.at(side).resize(rows.size());
      double below = 0;
      for_each_polled(0, rows.size(), [&](int64_t k) {
        const int64_t row = orders.at(side)[k];
        const double rank = (below + (rows.weight(row) + 1) / 2) / (count + 1);
        scores.at(side)[row] = math.normal_quantile(math.tail_of_both(rank, 1 - rank));
        below += rows.weight(row);
      });
    }
    TwoColumns standardised = scores;
    for (std::vector<double>& column : standardised) standardise(column, rows);
    rho = std::clamp(correlation_of_standardised(standardised, rows), -tuning::kMostBandwidthRho,
                     tuning::kMostBandwidthRho);
    // The kernel shrinks where a line explains less of the dependence than curves do.
    const double most = std::max(std::abs(maximal_correlation(std::move(standardised), orders, rows)), 1e-4);
    const double linear_share = std::max(std::abs(rho), 1e-4) / most;
    variance = math.exponential(most / 2 * math.natural_log(linear_share) - math.natural_log(count) / 3);
  }

  /// Coordinates in which the kernel is exp(-x^2 - y^2).
  std::array<double, 2> whitened(double x, double y) const {
    const double scale = 1 / std::sqrt(2 * variance);
    return {x * scale, (y - rho * x) * scale / std::sqrt((1 - rho) * (1 + rho))};
  }
};

/// For each sample and each point of the grid: the sum of the kernels with their weights, and without. The
/// rows' x, y and weights are three matrices, and the grids' x and y two.
TracedList kernel_sums(std::span<const Traced> given) {
  const Traced dx = given[0].expand_dims(1) - given[3].expand_dims(2);
  const Traced dy = given[1].expand_dims(1) - given[4].expand_dims(2);
  const Traced weights = given[2].expand_dims(1);
  const Traced kernels = where(weights > 0.0, isokern::exp(-(dx * dx + dy * dy)), 0.0);
  return {sum(kernels * weights, {.axis = 2}), sum(kernels, {.axis = 2})};
}

std::array<Array, 2> kernel_sums_on(const Device& device, std::span<const KernelEstimate> estimates) {
  const int64_t count = std::ssize(estimates);
  int64_t width = 0;
  for (const KernelEstimate& estimate : estimates) width = std::max(width, estimate.rows.size());
  std::array<std::vector<double>, 5> cells;
  for (const KernelEstimate& estimate : estimates) {
    for_each_polled(0, width, [&](int64_t row) {
      const bool is_row = row < estimate.rows.size();
      const auto [x, y] = is_row ? estimate.whitened(estimate.scores[0][row], estimate.scores[1][row])
                                 : std::array<double, 2>{};
      cells[0].push_back(x);
      cells[1].push_back(y);
      cells[2].push_back(is_row ? estimate.rows.weight(row) : 0);
    });
    for (int cell = 0; cell < kGridCells; ++cell) {
      const auto [x, y] = estimate.whitened(grid_score(cell / tuning::kGridSize, tuning::kGridSize),
                                            grid_score(cell % tuning::kGridSize, tuning::kGridSize));
      cells[3].push_back(x);
      cells[4].push_back(y);
    }
  }
  const auto matrix = [&](size_t k) {
    return Array::from(cells.at(k)).reshape({count, std::ssize(cells.at(k)) / count}).to(memory_of(device));
  };
  const auto result = [&] { return Array::empty({count, kGridCells}, DType::float64, memory_of(device)); };
  const std::array sums = {result(), result()};
  run_inner(kernel_sums, {matrix(0), matrix(1), matrix(2), matrix(3), matrix(4)}, {sums[0], sums[1]});
  return {sums[0].to(Device()), sums[1].to(Device())};
}

/// Scales the rows and the columns by turns until each has the integral 1. That also divides by the normal
/// densities.
std::vector<double> with_uniform_margins(std::span<const double> sums) {
  constexpr int kSize = tuning::kGridSize;
  const std::vector<double> points = grid_points(kSize);
  std::array<double, kSize> weights{};
  for (int k = 0; k < kSize; ++k)
    weights.at(k) = (points[std::min(k + 1, kSize - 1)] - points[std::max(k - 1, 0)]) / 2;
  std::vector<double> densities(sums.begin(), sums.end());
  // No line may be all zeros.
  for (double& density : densities) density = std::max(density, 1e-100);
  double worst = 1;
  for (int turn = 0; turn < tuning::kMostScalingTurns && worst > tuning::kGridTolerance; ++turn) {
    worst = 0;
    for (const auto& [across, along] : {std::pair(kSize, 1), std::pair(1, kSize)}) {
      for (int line = 0; line < kSize; ++line) {
        double integral = 0;
        for (int k = 0; k < kSize; ++k) integral += weights.at(k) * densities[line * across + k * along];
        for (int k = 0; k < kSize; ++k) densities[line * across + k * along] /= integral;
        worst = std::max(worst, std::abs(integral - 1));
      }
    }
  }
  return densities;
}

/// The sum over the rows of each one's influence on the density at its own place, which is its kernel's share
/// there.
double degrees_of_freedom(const CompleteRows& rows, std::span<const double> sums) {
  // vinecopulib's bound, which matters only between rows.
  constexpr double kMostInfluence = 1.3;
  std::vector<double> influences;
  for (const double total : sums) influences.push_back(1 / std::max(total, 1 / kMostInfluence));
  const TwoColumns middles = within_intervals(rows, [](int64_t, int) { return 0.5; });
  const std::vector<double> logs = values_on_host(pair_constants(copula::Family::tll, influences, 0),
                                                  GIVE_LOG_PDF, middles[0], middles[1]);
  double total = 0;
  for_each_polled(0, rows.size(), [&](int64_t row) { total += HostMath().exponential(logs[row]); });
  return std::max(total, 1.0);
}

}  // namespace

std::vector<copula::Pair> estimate_tll(const Device& device, std::span<const PairSample* const> samples) {
  std::vector<KernelEstimate> estimates;
  estimates.reserve(samples.size());
  for (const PairSample* sample : samples) estimates.emplace_back(*sample);
  std::vector<copula::Pair> pairs;
  if (samples.empty()) return pairs;
  const auto [weighted, plain] = kernel_sums_on(device, estimates);
  for (const KernelEstimate& estimate : estimates) {
    const auto grid_of = [&](const Array& sums) {
      return std::span<const double>(sums.data<double>() + pairs.size() * kGridCells, kGridCells);
    };
    pairs.push_back(PairAccess::made(copula::Family::tll, with_uniform_margins(grid_of(weighted)), 0,
                                     degrees_of_freedom(estimate.rows, grid_of(plain))));
  }
  return pairs;
}

}  // namespace isokern::detail
