#include "isokern/copula/risk.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <nlohmann/json.hpp>

#include "commands/copulas.hpp"
#include "isokern/error.hpp"
#include "table_files.hpp"
#include "terminal.hpp"

namespace isokern::cli {
namespace {

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// Such as 0.975 or 97.5%.
double fraction_in(std::string_view option, std::string_view given) {
  std::string text(without_blanks(given));
  if (text.starts_with('+')) text.erase(0, 1);
  if (text.ends_with('%')) text.replace(text.size() - 1, 1, "e-2");
  double number = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (status != std::errc() || end != text.data() + text.size())
    throw InvalidArgument(
        fmt::format("{} needs numbers such as 0.25 or 25%, not {}", option, in_quotes(given)));
  return number;
}

size_t weighted_variable(const std::vector<std::string>& names, std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  const auto is_alike = [&](const std::string& each) {
    return std::ranges::equal(each, name, {}, lower, lower);
  };
  auto found = std::ranges::find(names, name);
  if (found == names.end() && std::ranges::count_if(names, is_alike) == 1)
    found = std::ranges::find_if(names, is_alike);
  if (found != names.end()) return found - names.begin();
  if (names.empty())
    throw InvalidArgument("--weights: the model's variables have no names; give a number for each");
  std::vector<std::string> shown(names.size());
  std::ranges::transform(names, shown.begin(), in_quotes);
  throw InvalidArgument(fmt::format("--weights: the model has no variable {}; it has {}", in_quotes(name),
                                    fmt::join(shown, ", ")));
}

/// From a number for each variable, or from NAME=NUMBER for some.
std::vector<double> portfolio_of(const std::vector<std::string>& items,
                                 const std::vector<std::string>& names) {
  const auto is_named = [](const std::string& item) { return item.find('=') != std::string::npos; };
  std::vector<double> weights;
  if (std::ranges::none_of(items, is_named)) {
    for (const std::string& item : items) weights.push_back(fraction_in("--weights", item));
    return weights;
  }
  weights.resize(names.size());
  std::vector<bool> is_given(names.size());
  for (const std::string& item : items) {
    if (!is_named(item))
      throw InvalidArgument(
          fmt::format("--weights: {} has no name, but others have; write NAME=0.25", in_quotes(item)));
    // A name may hold the sign too, as EURUSD=X does.
    const size_t sign = item.rfind('=');
    const size_t variable = weighted_variable(names, without_blanks(std::string_view(item).substr(0, sign)));
    if (is_given[variable])
      throw InvalidArgument(fmt::format("--weights names {} twice", in_quotes(names[variable])));
    is_given[variable] = true;
    weights[variable] = fraction_in("--weights", item.substr(sign + 1));
  }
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
  const auto [margins, names] = margins_for(vine, arguments.margins, arguments.tails);
  const std::vector<double> weights =
      portfolio_of(arguments.weights, vine.names().empty() ? names : vine.names());
  const std::vector<copula::Risk> figures = copula::risk(vine.with_margins(margins), weights, options);
  progress.clear();
  arguments.json ? print_risk_json(figures) : print_risk_table(figures);
  fmt::print(stderr, "{} scenarios of {}, computed on {}\n", options.scenarios,
             margins.ratios() ? "returns" : "the table's own numbers, taken as gains",
             last_device().value_or(Device()).name());
  return 0;
}

}  // namespace isokern::cli
