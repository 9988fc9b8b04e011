#include "ops/copula/fit/likelihood.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <map>
#include <utility>

#include "ops/copula/families/host_math.hpp"
#include "ops/copula/tasks.hpp"
#include "ops/copula/tuning.hpp"

namespace isokern::detail {
namespace {

using PartKind = LikelihoodPart::Kind;

struct RankRange {
  double low;
  double high;

  double width() const { return high - low; }
  auto operator<=>(const RankRange&) const = default;
};

using Rectangle = std::array<RankRange, 2>;

// If two columns never leave their ties together, the likelihood rises all the way to perfect dependence.
// One more row, a quarter in each quadrant, stops it where the evidence ends.
constexpr std::array<Rectangle, 4> kQuadrants = {
    {{{{0, 0.5}, {0, 0.5}}}, {{{0, 0.5}, {0.5, 1}}}, {{{0.5, 1}, {0, 0.5}}}, {{{0.5, 1}, {0.5, 1}}}}};
constexpr double kQuadrantRows = 0.25;

std::vector<RankRange> ranges_of(const Array& values, const Bounds& bounds, const Clip& clip) {
  const std::vector<double> points = values.to_vector<double>();
  const std::vector<double> lows = bounds.lows.to_vector<double>();
  const std::vector<double> highs = bounds.highs.to_vector<double>();
  std::vector<RankRange> ranges(points.size());
  for_each_polled(0, std::ssize(points), [&](int64_t row) {
    const double point = std::clamp(points[row], clip.least, 1 - clip.least_complement);
    ranges[row] = highs[row] - lows[row] < tuning::kLeastRangeWidth ? RankRange{point, point}
                                                                    : RankRange{lows[row], highs[row]};
  });
  return ranges;
}

/// Collects a part on the host.
class PartBuilder {
 public:
  PartBuilder(PartKind kind, uint32_t task) : part_{kind, task, {}, {}} {}

  bool empty() const { return given_.empty(); }

  void add_point(double given, double other) {
    given_.push_back(given);
    other_.push_back(other);
  }

  /// The mean over `given` of the chance of `other`: by Gauss's rule of three nodes on each of some panels.
  void add_rectangle(RankRange given, RankRange other, double rows) {
    if (given.width() == 0) {
      part_.terms.push_back({rows, 1});
      return add_node(given.low, other, 1);
    }
    constexpr std::array<std::array<double, 2>, 3> kRule = {
        {{0.1127016653792583, 5.0 / 18}, {0.5, 8.0 / 18}, {0.8872983346207417, 5.0 / 18}}};
    // The work stays in proportion to the rows.
    const auto panels =
        static_cast<uint32_t>(std::min(std::ceil(2 * given.width() * rows), tuning::kMostPanels));
    part_.terms.push_back({rows, 3 * panels});
    for (uint32_t panel = 0; panel < panels; ++panel) {
      for (const auto& [node, weight] : kRule) {
        // The cubic crowds the nodes at the ends, since h-functions are steep at 0 and 1.
        const double t = (panel + node) / panels;
        add_node(given.low + given.width() * t * t * (3 - 2 * t), other, weight * 6 * t * (1 - t) / panels);
      }
    }
  }

  LikelihoodPart finished() && {
    if (part_.task == GIVE_HFUNC2) std::swap(given_, other_);
    part_.first = Array::from(given_);
    part_.second = Array::from(other_);
    return std::move(part_);
  }

 private:
  void add_node(double given, RankRange other, double weight) {
    add_point(given, other.low);
    add_point(given, other.high);
    part_.node_weights.push_back(weight / other.width());
  }

  LikelihoodPart part_;
  std::vector<double> given_;
  std::vector<double> other_;
};

std::vector<LikelihoodPart> parts_of_ranges(const PairSample& sample, const std::array<Bounds, 2>& bounds,
                                            const Clip& clip) {
  const std::vector<RankRange> firsts = ranges_of(sample.first, bounds[0], clip);
  const std::vector<RankRange> seconds = ranges_of(sample.second, bounds[1], clip);
  PartBuilder points(PartKind::points, GIVE_LOG_PDF);
  PartBuilder given_first(PartKind::ranges, GIVE_HFUNC1);
  PartBuilder given_second(PartKind::ranges, GIVE_HFUNC2);
  const auto add_rectangle = [&](const Rectangle& sides, double rows) {
    if (sides[0].width() <= sides[1].width()) return given_first.add_rectangle(sides[0], sides[1], rows);
    given_second.add_rectangle(sides[1], sides[0], rows);
  };

  std::map<Rectangle, double> counts;
  for_each_polled(0, sample.rows(), [&](int64_t row) {
    const Rectangle sides = {firsts[row], seconds[row]};
    if (sides[0].width() > 0 && sides[1].width() > 0) {
      ++counts[sides];
    } else if (sides[0].width() > 0 || sides[1].width() > 0) {
      add_rectangle(sides, 1);
    } else {
      points.add_point(sides[0].low, sides[1].low);
    }
  });
  for (const auto& [sides, rows] : counts) add_rectangle(sides, rows);
  for (const Rectangle& quadrant : kQuadrants) add_rectangle(quadrant, kQuadrantRows);

  std::vector<LikelihoodPart> parts;
  for (PartBuilder* builder : {&points, &given_first, &given_second}) {
    if (!builder->empty()) parts.push_back(std::move(*builder).finished());
  }
  return parts;
}

/// Rows with the same rectangle are evaluated once. Those with a continuous argument are seldom the same.
LikelihoodPart discrete_part(const CompleteRows& rows, bool is_tied) {
  std::array<std::vector<double>, 5> columns;
  const auto add = [&](const Rectangle& sides, double weight) {
    const std::array cells = {sides[0].high, sides[1].high, sides[0].low, sides[1].low, weight};
    for (size_t k = 0; k < cells.size(); ++k) columns.at(k).push_back(cells.at(k));
  };
  std::map<Rectangle, double> weights;
  for_each_polled(0, rows.size(), [&](int64_t row) {
    const Rectangle sides = {
        {{rows.left_limits[0][row], rows.values[0][row]}, {rows.left_limits[1][row], rows.values[1][row]}}};
    if (sides[0].width() > 0 && sides[1].width() > 0) {
      weights[sides] += rows.weight(row);
    } else {
      add(sides, rows.weight(row));
    }
  });
  for (const auto& [sides, weight] : weights) add(sides, weight);
  if (is_tied) {
    for (const Rectangle& quadrant : kQuadrants) add(quadrant, kQuadrantRows);
  }
  return {PartKind::discrete,
          GIVE_LOG_PDF,
          Array::from(columns[0]),
          Array::from(columns[1]),
          std::array{Array::from(columns[2]), Array::from(columns[3])},
          Array::from(columns[4])};
}

}  // namespace

double LikelihoodPart::log_chance(const double* ends) const {
  const auto probability = [](double tail) { return tail + static_cast<double>(tail < 0); };
  double total = 0;
  // Single rows share a logarithm.
  double product = 1;
  for (size_t node = 0; const Term& term : terms) {
    double density = 0;
    for (const size_t end = node + term.nodes; node < end; ++node) {
      const double chance = probability(ends[2 * node + 1]) - probability(ends[2 * node]);
      density += node_weights[node] * std::max(chance, tuning::kLeastRangeChance);
    }
    if (term.rows != 1) {
      total += term.rows * HostMath().natural_log(density);
      continue;
    }
    product *= density;
    if (product < 1e-200 || product > 1e200) total += HostMath().natural_log(std::exchange(product, 1));
  }
  return total + HostMath().natural_log(product);
}

Likelihood::Likelihood(const PairSample& sample, const Clip& clip)
    : observations(sample.rows()),
      effective_observations(static_cast<double>(sample.rows())),
      has_ranges(sample.bounds.has_value()),
      is_discrete(sample.left_limits.has_value()) {
  if (sample.bounds) {
    parts = parts_of_ranges(sample, *sample.bounds, clip);
    return;
  }
  if (!is_discrete && !sample.may_have_nan && sample.weights.empty()) {
    parts.push_back({PartKind::points, GIVE_LOG_PDF, sample.first, sample.second});
    return;
  }
  const CompleteRows rows(sample);
  observations = rows.size();
  if (observations == 0) return;
  double squares = 0;
  for (int64_t row = 0; row < observations; ++row) squares += rows.weight(row) * rows.weight(row);
  effective_observations = static_cast<double>(observations) * (static_cast<double>(observations) / squares);
  if (is_discrete) {
    parts.push_back(discrete_part(rows, sample.is_tied));
    return;
  }
  parts.push_back({PartKind::points, GIVE_LOG_PDF, Array::from(rows.values[0]), Array::from(rows.values[1])});
  if (!rows.weights.empty()) parts[0].weights = Array::from(rows.weights);
}

}  // namespace isokern::detail
