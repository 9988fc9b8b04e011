#include "isokern/copula/risk.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "commands/copulas.hpp"
#include "isokern/error.hpp"
#include "table_files.hpp"
#include "terminal.hpp"
#include "variables.hpp"

namespace isokern::cli {
namespace {

/// From a number for each variable, or from NAME=NUMBER for some.
std::vector<double> portfolio_of(const std::vector<std::string>& items,
                                 const std::vector<std::string>& names) {
  const auto is_named = [](const std::string& item) { return item.find('=') != std::string::npos; };
  std::vector<double> weights;
  if (std::ranges::none_of(items, is_named)) {
    for (const std::string& item : items) weights.push_back(fraction_in("--weights", item));
    return weights;
  }
  if (names.empty())
    throw InvalidArgument("--weights: the model's variables have no names; give a number for each");
  weights.resize(names.size());
  for (const std::string& item : items) {
    if (!is_named(item))
      throw InvalidArgument(
          fmt::format("--weights: {} has no name, but others have; write NAME=0.25", in_quotes(item)));
  }
  for (const auto& [variable, weight] : numbers_by_variable("--weights", items, names))
    weights[variable] = weight;
  return weights;
}

void print_risk_json(const std::vector<copula::Risk>& figures) {
  auto rows = nlohmann::ordered_json::array();
  for (const copula::Risk& risk : figures) {
    rows.push_back({{"level", risk.level},
                    {"value_at_risk", risk.value_at_risk},
                    {"value_at_risk_error", risk.value_at_risk_error},
                    {"expected_shortfall", risk.expected_shortfall},
                    {"expected_shortfall_error", risk.expected_shortfall_error}});
  }
  fmt::print("{}\n", rows.dump(2));
}

void print_risk_table(const std::vector<copula::Risk>& figures) {
  fmt::print("{:<7}  {:>13}  {:>14}  {:>18}  {:>14}\n", "level", "value at risk", "standard error",
             "expected shortfall", "standard error");
  for (const copula::Risk& risk : figures) {
    fmt::print("{:<7}  {:>13.7g}  {:>14.3g}  {:>18.7g}  {:>14.3g}\n", risk.level, risk.value_at_risk,
               risk.value_at_risk_error, risk.expected_shortfall, risk.expected_shortfall_error);
  }
}

}  // namespace

int run_copula_risk(const CopulaRiskArguments& arguments) {
  expect_named_table(arguments.margins);
  Progress progress("sampling");
  copula::RiskOptions options{.sampling = {.seed = arguments.seed, .start = arguments.start},
                              .chunk = arguments.chunk,
                              .on_warning = warn,
                              .on_progress = [&](double share) { progress.show(share); }};
  options.scenarios = arguments.count.value_or(options.scenarios);
  if (!arguments.levels.empty()) options.levels.clear();
  for (const std::string& level : arguments.levels) options.levels.push_back(fraction_in("--levels", level));

  const copula::Vine vine = copula::Vine::load(arguments.model);
  const auto [margins, names, may_be_prices] = margins_for(vine, arguments.margins, arguments.tails);
  if (may_be_prices) {
    throw InvalidArgument(
        fmt::format("the model is of returns, but {} has no negative number, so it seems to hold prices; "
                    "give --returns too",
                    in_quotes(arguments.margins.path)));
  }
  const std::vector<double> weights =
      portfolio_of(arguments.weights, vine.names().empty() ? names : vine.names());
  options.sampling.given =
      numbers_by_variable("--given", arguments.given,
                          or_numbered(vine.names().empty() ? names : vine.names(), vine.variables(), "u"));
  copula::expect_reachable(margins, options.sampling.given, names);
  options.sampling.qmc = arguments.qmc;
  const std::vector<copula::Risk> figures = copula::risk(vine.with_margins(margins), weights, options);
  progress.clear();
  arguments.json ? print_risk_json(figures) : print_risk_table(figures);
  fmt::print(stderr, "{} scenarios of {}, computed on {}\n", options.scenarios,
             margins.ratios() ? "returns" : "the table's own numbers, taken as gains",
             last_device().value_or(Device()).name());
  return 0;
}

}  // namespace isokern::cli
