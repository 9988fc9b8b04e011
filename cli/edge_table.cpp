#include "edge_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <vector>

#include "terminal.hpp"

namespace isokern::cli {
namespace {

using Row = std::array<std::string, 8>;

/// In quotes if it could pass for two names, or steer a terminal.
std::string shown(const std::string& name) {
  std::string escaped = in_quotes(name);
  return escaped.size() == name.size() + 2 && name.find(',') == std::string::npos ? name : escaped;
}

size_t letters_in(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

Row row_of(const copula::Edge& edge, std::span<const std::string> names) {
  std::vector<std::string> given;
  given.reserve(edge.given.size());
  for (const int variable : edge.given) given.push_back(shown(names[variable]));
  const copula::Pair& pair = edge.pair;
  return {std::to_string(given.size() + 1),
          fmt::format("{}, {}", shown(names[edge.first]), shown(names[edge.second])),
          fmt::format("{}", fmt::join(given, ", ")),
          std::string(copula::family_name(pair.family())),
          pair.rotation() == 0 ? "" : std::to_string(pair.rotation()),
          pair.family() == copula::Family::tll ? fmt::format("a grid of {:.1f} d.f.", pair.parameter_count())
                                               : fmt::format("{:.4g}", fmt::join(pair.parameters(), ", ")),
          fmt::format("{:.3f}", pair.tau()),
          fmt::format("{:.2f}", pair.fitted().value_or(copula::FitSummary()).log_likelihood)};
}

}  // namespace

void print_edge_table(const copula::Vine& vine, std::span<const std::string> names) {
  constexpr size_t kFirstNumber = 6;
  std::vector<Row> rows = {
      {"tree", "variables", "given", "family", "rotation", "parameters", "tau", "loglik"}};
  for (const copula::Edge& edge : vine.edges()) rows.push_back(row_of(edge, names));
  std::array<size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : rows) {
    for (size_t k = 0; k < row.size(); ++k) widths[k] = std::max(widths[k], letters_in(row[k]));
  }
  for (Row& row : rows) {
    for (size_t k = 0; k < row.size(); ++k)
      row[k].insert(k < kFirstNumber ? row[k].size() : 0, widths[k] - letters_in(row[k]), ' ');
    fmt::print("{}\n", fmt::join(row, "  "));
  }
  const copula::FitSummary fit = vine.fitted().value_or(copula::FitSummary());
  fmt::print("\n{} rows, {:.6g} parameters: log-likelihood {:.3f}, AIC {:.3f}, BIC {:.3f}\n",
             fit.observations, fit.parameter_count, fit.log_likelihood, fit.aic(), fit.bic());
}

}  // namespace isokern::cli
