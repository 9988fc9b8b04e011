#include "ops/copula/fit/batches.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <utility>

#include "core/placement.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/reduce.hpp"
#include "ops/copula/families/host_math.hpp"

// The nodes and bounds decide the bits of fits, and so never change.
namespace isokern::detail {
namespace {

// A narrower range counts as a point, for the difference of h-functions would be mostly rounding.
constexpr double kLeastWidth = 1e-7;
// For the same reason, no range is less likely than this under a copula.
constexpr double kLeastChance = 1e-15;

struct Range {
  double low;
  double high;

  double width() const { return high - low; }
  auto operator<=>(const Range&) const = default;
};

using Box = std::array<Range, 2>;

std::vector<Range> ranges_of(const Device& device, const double* places, Bounds bounds, int64_t rows,
                             const Clip& clip) {
  const auto on_host = [&](const double* column) {
    std::vector<double> values(rows);
    transfer(Device(), values.data(), memory_of(device), column, rows * int64_t{sizeof(double)});
    return values;
  };
  const std::vector<double> points = on_host(places);
  const std::vector<double> lows = on_host(bounds.lows);
  const std::vector<double> highs = on_host(bounds.highs);
  std::vector<Range> ranges(rows);
  for (int64_t row = 0; row < rows; ++row) {
    const double point = std::clamp(points[row], clip.least, 1 - clip.least_complement);
    ranges[row] = highs[row] - lows[row] < kLeastWidth ? Range{point, point} : Range{lows[row], highs[row]};
  }
  return ranges;
}

/// Collects a batch on the host.
class Draft {
 public:
  Draft(uint32_t task, const Clip& clip) : batch_{task, clip, {}, {}} {}

  bool empty() const { return given_.empty(); }

  void add_point(double given, double other) {
    given_.push_back(given);
    other_.push_back(other);
  }

  /// The mean over `given` of the chance of `other`: by Gauss's rule of three nodes on each of some panels.
  void add_box(Range given, Range other, double rows) {
    if (given.width() == 0) {
      batch_.terms.push_back({rows, 1});
      return add_node(given.low, other, 1);
    }
    constexpr double kMostPanels = 64;
    constexpr std::array<std::array<double, 2>, 3> kRule = {
        {{0.1127016653792583, 5.0 / 18}, {0.5, 8.0 / 18}, {0.8872983346207417, 5.0 / 18}}};
    // The error counts once for each row, and the work stays in proportion to the rows.
    const auto panels = static_cast<uint32_t>(std::min(std::ceil(2 * given.width() * rows), kMostPanels));
    batch_.terms.push_back({rows, 3 * panels});
    for (uint32_t panel = 0; panel < panels; ++panel) {
      for (const auto& [node, weight] : kRule) {
        // The cubic crowds the nodes at the ends, since h-functions are steep at 0 and 1.
        const double t = (panel + node) / panels;
        add_node(given.low + given.width() * t * t * (3 - 2 * t), other, weight * 6 * t * (1 - t) / panels);
      }
    }
  }

  Batch finished(const Device& device) && {
    if (batch_.task == GIVE_HFUNC2) std::swap(given_, other_);
    batch_.first = Array::from(given_).to(memory_of(device));
    batch_.second = Array::from(other_).to(memory_of(device));
    return std::move(batch_);
  }

 private:
  void add_node(double given, Range other, double weight) {
    add_point(given, other.low);
    add_point(given, other.high);
    batch_.weights.push_back(weight / other.width());
  }

  Batch batch_;
  std::vector<double> given_;
  std::vector<double> other_;
};

}  // namespace

double Batch::log_likelihood(const Device& device, const Array& results) const {
  if (task == GIVE_LOG_PDF) return sum(results, {.device = device}).item<double>();
  const Array host = results.to(Device());
  const double* ends = host.data<double>();
  const auto probability = [](double tail) { return tail + static_cast<double>(tail < 0); };
  double total = 0;
  // Single rows share a logarithm.
  double product = 1;
  for (size_t node = 0; const Term& term : terms) {
    double density = 0;
    for (const size_t end = node + term.nodes; node < end; ++node) {
      const double chance = probability(ends[2 * node + 1]) - probability(ends[2 * node]);
      density += weights[node] * std::max(chance, kLeastChance);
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

std::vector<Batch> batches_of(const Device& device, const PairSample& sample, const Clip& clip) {
  if (!sample.bounds) {
    const auto vector = [&](double* data) {
      return Array::wrap(data, {sample.rows}, DType::float64, memory_of(device));
    };
    return {{GIVE_LOG_PDF, clip, vector(sample.first), vector(sample.second)}};
  }
  const std::vector<Range> firsts = ranges_of(device, sample.first, (*sample.bounds)[0], sample.rows, clip);
  const std::vector<Range> seconds = ranges_of(device, sample.second, (*sample.bounds)[1], sample.rows, clip);
  Draft points(GIVE_LOG_PDF, clip);
  Draft given_first(GIVE_HFUNC1, kBoundsClip);
  Draft given_second(GIVE_HFUNC2, kBoundsClip);
  const auto add_box = [&](const Box& box, double rows) {
    if (box[0].width() <= box[1].width()) return given_first.add_box(box[0], box[1], rows);
    given_second.add_box(box[1], box[0], rows);
  };

  std::vector<Box> boxes;
  for (int64_t row = 0; row < sample.rows; ++row) {
    const Box box = {firsts[row], seconds[row]};
    if (box[0].width() > 0 && box[1].width() > 0) {
      boxes.push_back(box);
    } else if (box[0].width() > 0 || box[1].width() > 0) {
      add_box(box, 1);
    } else {
      points.add_point(box[0].low, box[1].low);
    }
  }
  std::ranges::sort(boxes);
  for (auto run = boxes.begin(); run != boxes.end();) {
    const auto next = std::find_if(run, boxes.end(), [&](const Box& box) { return box != *run; });
    add_box(*run, static_cast<double>(next - run));
    run = next;
  }
  // If two columns never leave their ties together, the likelihood rises all the way to perfect dependence.
  // One more row, a quarter in each quadrant, stops it where the evidence ends.
  constexpr std::array<Range, 2> kHalves = {{{0, 0.5}, {0.5, 1}}};
  for (const Range& first : kHalves) {
    for (const Range& second : kHalves) add_box({first, second}, 0.25);
  }

  std::vector<Batch> batches;
  for (Draft* draft : {&points, &given_first, &given_second}) {
    if (!draft->empty()) batches.push_back(std::move(*draft).finished(device));
  }
  return batches;
}

}  // namespace isokern::detail
