#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "isokern/copula/vine.hpp"

#pragma GCC visibility push(default)

namespace isokern::copula {

/// Losses are positive. The errors are standard errors, which tell how the figures vary with the seed.
struct Risk {
  double level = 0;
  /// The least loss that this share of the scenarios does not exceed.
  double value_at_risk = 0;
  double value_at_risk_error = 0;
  /// The mean loss of the other scenarios.
  double expected_shortfall = 0;
  double expected_shortfall_error = 0;
};

struct RiskOptions {
  /// Each must leave at least 10 scenarios on either side.
  std::vector<double> levels{0.95, 0.99};
  int64_t scenarios = 1'000'000;
  /// Scenarios are the margins' quantiles of Vine::sample() with these options, which take no `out`.
  SampleOptions sampling{};
  /// How many scenarios are in memory at once. It changes no figure.
  std::optional<int64_t> chunk{};
  /// Unless given, that of `sampling`.
  std::optional<Device> device{};
  /// Is told of each tail that is too heavy for the expected shortfall or its error to settle, and of
  /// margins that seem to be of prices, or of ratios that are not declared so.
  std::function<void(const std::string&)> on_warning{};
  /// Is told what share of the scenarios is done. Both are called on the caller's thread.
  std::function<void(double)> on_progress{};
};

/// Throws InvalidArgument if a variable is given a probability beyond an empirical end of its margin, whose
/// quantile would be the outermost observation instead. risk() calls it; call it before you turn a sample
/// with `given` into quantiles. The names are for the message.
void expect_reachable(const Margins& margins, const std::map<int, double>& given,
                      const std::vector<std::string>& names = {});

/// The risk of a portfolio at each level, under a vine that has margins. A scenario x loses
/// -sum(weights * x), or -sum(weights * (x - 1)) if the margins are of ratios. The figures are those of all
/// the scenarios, though these are streamed, and have the same bits on the CPU, CUDA and OpenCL.
std::vector<Risk> risk(const Vine& vine, const std::vector<double>& weights, const RiskOptions& options = {});

}  // namespace isokern::copula

#pragma GCC visibility pop
