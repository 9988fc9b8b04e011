#include "isokern/copula/risk.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/checked_range.hpp"
#include "core/placement.hpp"
#include "isokern/detail/math/arithmetic.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "isokern/sorting.hpp"
#include "ops/copula/margins/lookup.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/plans.hpp"
#include "ops/copula/risk/loss_window.hpp"
#include "ops/copula/vine/model.hpp"
#include "ops/copula/work.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern {
namespace detail {
namespace {

// None of these decides a bit.
// The numbers in a chunk of scenarios. The CPU's stays in its last cache, and a GPU's is worth a wait.
constexpr int64_t kRiskChunkOnCpu = 1 << 19;
constexpr int64_t kRiskChunkOnGpu = 1 << 24;
constexpr int64_t kLeastRiskChunk = 512;
// A window keeps all of its first losses, so it gets few, and then as many as it has seen.
constexpr int64_t kFirstLosses = 4096;
// In standard deviations. Less than one run in a million strays further, and is then repeated.
constexpr double kFirstReach = 8;

// A standard error needs some losses on either side of the value at risk.
constexpr int64_t kLeastLossesAside = 10;
// The squares of up to 2^63 losses must add up.
constexpr double kGreatestLoss = 1e140;

// In ranks. The probability of the outermost observation may have been rounded.
constexpr double kRankSlack = 1e-6;
// Columns whose quartiles all lie within this factor of 1 are taken for ratios in a warning.
constexpr double kUsualRatio = 1.25;

/// Of the scenarios, the weights, and the number that is neither gain nor loss. No loss is -0.
TracedList portfolio_losses(std::span<const Traced> given) {
  return {sum(given[1] * (given[2] - given[0]), {.axis = 1}) + 0.0};
}

/// Of the losses and a floor.
TracedList losses_that_matter(std::span<const Traced> given) {
  return {(given[0] > given[1]) || !(isokern::abs(given[0]) <= kGreatestLoss)};
}

class LossStream {
 public:
  LossStream(const copula::Vine& vine, const MarginsModel& margins, const std::vector<double>& weights,
             const copula::RiskOptions& options, const Device& device)
      : vine_(vine),
        sampling_(options.sampling),
        device_(device),
        lookup_(margins, device),
        weights_(Array::from(weights).to(memory_of(device))),
        even_(margins.ratios ? 1 : 0) {
    const int64_t usual =
        std::max((device.is_gpu() ? kRiskChunkOnGpu : kRiskChunkOnCpu) / vine.variables(), kLeastRiskChunk);
    const int64_t rows = std::min(options.chunk.value_or(usual), options.scenarios);
    uniforms_ = Array::empty({rows, vine.variables()}, DType::float64, memory_of(device));
    scenarios_ = Array::empty(uniforms_.shape(), DType::float64, memory_of(device));
    losses_ = Array::empty({rows}, DType::float64, memory_of(device));
  }

  int64_t most_rows() const { return losses_.size(); }

  /// The losses of some scenarios, on the host and until the next call. Those up to `floor` may be left out.
  Array losses(int64_t first, int64_t count, double floor) const {
    const Array uniforms = uniforms_.slice(0, count);
    const Array scenarios = scenarios_.slice(0, count);
    Array found = losses_.slice(0, count);
    copula::SampleOptions sampling = sampling_;
    sampling.start += first;
    sampling.device = device_;
    sampling.out = uniforms;
    vine_.sample(count, sampling);
    lookup_.quantiles(uniforms, scenarios);
    run_inner(portfolio_losses, {scenarios, weights_, even_}, {found});
    if (device_.is_gpu()) {
      const Array mask = Array::empty({count}, DType::boolean, found.device());
      run_inner(losses_that_matter, {found, floor}, {mask});
      found = compress(mask, found, {.device = device_}).to(Device());
    }
    if (!std::ranges::all_of(std::span(found.data<double>(), found.size()),
                             [](double loss) { return std::abs(loss) <= kGreatestLoss; })) {
      throw InvalidArgument(
          fmt::format("risk: a scenario's gain or loss is past the limit of {}", kGreatestLoss));
    }
    return found;
  }

 private:
  copula::Vine vine_;
  copula::SampleOptions sampling_;
  Device device_;
  MarginLookup lookup_;
  Array weights_;
  double even_;
  Array uniforms_;
  Array scenarios_;
  Array losses_;
};

/// Empty if a window was too narrow.
std::vector<copula::Risk> streamed_risk(const LossStream& stream, const copula::RiskOptions& options,
                                        double reach, bool& has_only_gains) {
  const auto origin = stream.losses(0, 1, -HUGE_VAL).item<double>();
  std::vector<LossWindow> windows;
  windows.reserve(options.levels.size());
  for (const double level : options.levels) windows.emplace_back(level, options.scenarios, reach, origin);
  for (int64_t done = 0; done < options.scenarios;) {
    InterruptScope::poll();
    const int64_t count =
        std::min({stream.most_rows(), std::max(done, kFirstLosses), options.scenarios - done});
    const Array losses =
        stream.losses(done, count, std::ranges::min_element(windows, {}, &LossWindow::floor)->floor());
    done += count;
    has_only_gains = has_only_gains && std::ranges::all_of(std::span(losses.data<double>(), losses.size()),
                                                           [](double loss) { return loss < 0; });
    with_standard_floats([&] {
      for (LossWindow& window : windows) window.add(std::span(losses.data<double>(), losses.size()), done);
    });
    if (options.on_progress)
      options.on_progress(static_cast<double>(done) / static_cast<double>(options.scenarios));
  }
  std::vector<copula::Risk> figures;
  with_standard_floats([&] {
    for (LossWindow& window : windows) {
      if (const std::optional<copula::Risk> risk = std::move(window).finish()) figures.push_back(*risk);
    }
  });
  if (figures.size() < windows.size()) figures.clear();
  return figures;
}

void expect_portfolio(const copula::Vine& vine, const std::vector<double>& weights) {
  if (std::ssize(weights) != vine.variables()) {
    throw InvalidArgument(fmt::format("risk: needs a weight for each of the {} variables, not {} weights",
                                      vine.variables(), weights.size()));
  }
  for (int variable = 0; variable < vine.variables(); ++variable) {
    if (std::isfinite(weights[variable])) continue;
    throw InvalidArgument(fmt::format("risk: the weight of {} is {}, and must be finite",
                                      margin_label(vine.names(), variable), weights[variable]));
  }
}

void expect_enough_scenarios(const copula::RiskOptions& options) {
  const int64_t total =
      checked_range<int64_t>("risk", "the number of scenarios", options.scenarios, 1, INT64_MAX);
  checked_range<int64_t>("risk", "start", options.sampling.start, 0, INT64_MAX - total);
  checked_range<int64_t>("risk", "chunk", options.chunk.value_or(1), 1, kMostJobNumbers);
  if (options.levels.empty()) throw InvalidArgument("risk: needs at least one level");
  for (const double level : options.levels) {
    if (!(level > 0 && level < 1))
      throw InvalidArgument(fmt::format("risk: a level lies between 0 and 1, such as 0.99, not {}", level));
    const int64_t beyond = losses_beyond(level, total);
    if (std::min(beyond, total - beyond) >= kLeastLossesAside) continue;
    throw InvalidArgument(fmt::format("risk: the level {} needs about {:.0f} scenarios or more, not {}",
                                      level, (kLeastLossesAside + 1) / std::min(level, 1 - level), total));
  }
}

void warn_of_heavy_tails(const copula::Vine& vine, const MarginsModel& margins,
                         const std::vector<double>& weights, const copula::RiskOptions& options) {
  for (int variable = 0; options.on_warning && variable < vine.variables(); ++variable) {
    const size_t losing_end = weights[variable] > 0 ? 0 : 1;
    const std::optional<copula::ParetoTail>& tail = margins.columns[variable].tails.at(losing_end);
    if (!tail || tail->shape < 0.5 || weights[variable] == 0 || (margins.ratios && losing_end == 0)) continue;
    options.on_warning(fmt::format(
        "the {} tail of {} has the shape {:.3g} and so no finite {}", kEndNames.at(losing_end),
        margin_label(vine.names(), variable), tail->shape,
        tail->shape < 1 ? "variance; the expected shortfall varies more than its standard error says"
                        : "mean; the expected shortfall grows with the number of scenarios"));
  }
}

bool looks_like_ratios(const Margin& margin) {
  const size_t quarter = margin.values.size() / 4;
  return margin.values[0] > 0 && margin.threshold(0, static_cast<int64_t>(quarter)) > 1 / kUsualRatio &&
         margin.threshold(1, static_cast<int64_t>(quarter)) < kUsualRatio;
}

void warn_of_wrong_units(const MarginsModel& margins, bool has_only_gains,
                         const copula::RiskOptions& options) {
  if (!options.on_warning) return;
  // Short positions can hide this mistake from the sign of the losses.
  if (!margins.ratios && std::ranges::all_of(margins.columns, looks_like_ratios)) {
    options.on_warning(fmt::format(
        "{}the margins look like ratios of prices, but count as gains; if they are ratios, fit them with "
        "ratios=True, or from prices with --returns",
        has_only_gains ? "even the worst scenario is a gain: " : ""));
  } else if (has_only_gains) {
    options.on_warning(
        margins.ratios
            ? "even the worst scenario is a gain; are the margins of prices, and not of their ratios?"
            : "even the worst scenario is a gain, since the table's numbers count as gains; prices "
              "need returns=True or --returns, and losses need negative weights");
  }
}

}  // namespace
}  // namespace detail

namespace copula {

using namespace detail;

void expect_reachable(const Margins& margins, const std::map<int, double>& given,
                      const std::vector<std::string>& names) {
  expect_valid_names(names, margins.variables());
  for (const auto& [variable, value] : given) {
    const Margin& margin =
        MarginsAccess::model(margins)
            .columns[checked_range("sample", "a given variable", variable, 0, margins.variables() - 1)];
    const auto count = static_cast<double>(margin.values.size());
    const size_t end = value < 0.5 ? 0 : 1;
    const double rank = std::min(value, 1 - value) * (count + 1);
    // What is no probability, or is of a discrete variable, has a message of its own in sample().
    if (!(rank >= 0 && rank < 1 - kRankSlack) || margin.is_discrete) continue;
    const std::string label = variable_label(names, variable);
    if (!margin.tails.at(end)) {
      throw InvalidArgument(fmt::format(
          "{} is given the probability {}, but its empirical margin stops at the observation {:.6g}, whose "
          "probability is {:.6g}; to go past the data use Pareto tails, by Margins.fit(table, \"pareto\") or "
          "--tails pareto",
          label, value, margin.threshold(end, 0), (end == 0 ? 1 : count) / (count + 1)));
    }
    if (rank == 0) {
      throw InvalidArgument(
          fmt::format("{} is given the probability {}, which stands for a move that even its {} Pareto tail "
                      "does not reach; "
                      "give a milder stress",
                      label, value, kEndNames.at(end)));
    }
  }
}

std::vector<Risk> risk(const Vine& vine, const std::vector<double>& weights, const RiskOptions& options) {
  const std::optional<Margins>& margins = vine.margins();
  if (!margins) throw InvalidArgument("risk: the vine has no margins; give it some with with_margins()");
  if (options.sampling.out)
    throw InvalidArgument("risk: the scenarios are not kept, so sampling takes no out");
  expect_portfolio(vine, weights);
  with_standard_floats([&] { expect_enough_scenarios(options); });
  expect_reachable(*margins, options.sampling.given, vine.names());
  // Its checks should come before the first chunk.
  const SamplePlan checked(vine, options.scenarios, options.sampling);
  const MarginsModel& model = MarginsAccess::model(*margins);
  warn_of_heavy_tails(vine, model, weights, options);

  // Past so many rows `auto` chooses alike, and their bytes would overflow.
  const int64_t rows = std::min(options.scenarios, kMostJobNumbers);
  const Device device = wide_device(options.device ? options.device : options.sampling.device, Device(),
                                    vine_work(VineAccess::model(vine), /*inverts=*/true, rows, 0));
  const LossStream stream(vine, model, weights, options, device);
  bool has_only_gains = true;
  std::vector<Risk> figures = streamed_risk(stream, options, kFirstReach, has_only_gains);
  for (int64_t wider = 4; figures.empty(); wider *= 4)
    figures = streamed_risk(stream, options, kFirstReach * static_cast<double>(wider), has_only_gains);
  warn_of_wrong_units(model, has_only_gains, options);
  // The exact sums have run on the host since.
  wide_device(device, Device());
  return figures;
}

}  // namespace copula
}  // namespace isokern
