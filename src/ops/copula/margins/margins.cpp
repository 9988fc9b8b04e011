#include "isokern/copula/margins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/copula/margins/lookup.hpp"
#include "ops/copula/margins/pareto.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/plans.hpp"
#include "ops/copula/work.hpp"

namespace isokern {
namespace detail {
namespace {

// Fewer observations tell too little of two parameters.
constexpr int64_t kLeastInTail = 10;

constexpr std::array<std::string_view, 4> kTailsNames = {"empirical", "pareto", "pareto_lower",
                                                         "pareto_upper"};

int64_t margins_width(std::string_view operation, const ArraySpec& table) {
  const int64_t width = checked_width(operation, table);
  if (width == 0 || table.shape[0] == 0)
    throw InvalidArgument(fmt::format("{}: the table is empty", operation));
  return width;
}

bool is_pareto(copula::Tails tails, size_t end) {
  using copula::Tails;
  return tails == Tails::pareto || tails == (end == 0 ? Tails::pareto_lower : Tails::pareto_upper);
}

/// None if too few observations lie beyond the threshold, since the others tie with it.
std::optional<copula::ParetoTail> tail_of(const Margin& margin, size_t end, int64_t count) {
  const double threshold = margin.threshold(end, count);
  const auto ties = std::ranges::equal_range(margin.values, threshold);
  const auto beyond =
      end == 0 ? std::span(margin.values.begin(), ties.begin()) : std::span(ties.end(), margin.values.end());
  if (std::ssize(beyond) < kLeastInTail) return {};
  return fit_pareto(beyond, margin.threshold(end, std::ssize(beyond)));
}

void fit_tails(Margin& margin, int64_t column, const copula::MarginsFitOptions& options) {
  const auto count = static_cast<int64_t>(options.tail_share * static_cast<double>(margin.values.size()));
  if (count < kLeastInTail) {
    throw InvalidArgument(fmt::format(
        "margins: a Pareto tail needs {} observations, but a share of {} of the {} in {} is {}; give more "
        "rows or a greater share",
        kLeastInTail, options.tail_share, margin.values.size(), margin_label(options.names, column), count));
  }
  if (std::isinf(margin.values.back() - margin.values.front())) {
    throw InvalidArgument(
        fmt::format("margins: {} spans too much for Pareto tails", margin_label(options.names, column)));
  }
  for (size_t end = 0; end < margin.tails.size(); ++end) {
    if (is_pareto(options.tails, end)) margin.tails.at(end) = tail_of(margin, end, count);
  }
}

void warn_of_tied_tails(const MarginsModel& model, const copula::MarginsFitOptions& options) {
  for (int64_t column = 0; options.on_warning && column < std::ssize(model.columns); ++column) {
    for (size_t end = 0; end < kEndNames.size(); ++end) {
      const Margin& margin = model.columns[column];
      if (!is_pareto(options.tails, end) || margin.tails.at(end) || margin.is_discrete) continue;
      options.on_warning(fmt::format("the {} tail of {} stays empirical, since its observations tie",
                                     kEndNames.at(end), margin_label(options.names, column)));
    }
  }
}

const Margin& margin_at(const MarginsModel& model, int variable) {
  const auto last = static_cast<int>(model.columns.size()) - 1;
  return model.columns[checked_range("margins", "the variable", variable, 0, last)];
}

Array looked_up(std::string_view operation, const MarginsModel& model, const Array& input,
                const copula::RankOptions& options, decltype(&MarginLookup::quantiles) function) {
  const int64_t width = std::ssize(model.columns);
  if (width > 1 && (input.rank() == 0 || input.shape().back() != width)) {
    throw InvalidArgument(fmt::format("{}: the margins need rows with {} columns, not the shape {}",
                                      operation, width, format_shape(input.shape())));
  }
  expect_real(operation, spec_of(input));
  Output output(operation, options.out, input.shape(), DType::float64, input.device());
  output.expect_in_place_or_apart(input);
  const Device device = wide_device(options.device, input.device());
  (MarginLookup(model, device).*function)(real_numbers(input), output.target());
  return std::move(output).finish();
}

}  // namespace

std::string margin_label(std::span<const std::string> names, int64_t column) {
  return names.empty() ? fmt::format("column {}", column) : "column " + detail::quoted(names[column]);
}

copula::Margins with_var_types(const copula::Margins& margins, std::span<const copula::VarType> types) {
  if (types.empty()) return margins;
  MarginsModel model = MarginsAccess::model(margins);
  for (size_t column = 0; column < types.size(); ++column) {
    if (types[column] != copula::VarType::discrete) continue;
    model.columns[column].is_discrete = true;
    model.columns[column].tails = {};
  }
  return MarginsAccess::made(std::move(model));
}

int64_t MarginsModel::length() const {
  size_t longest = 0;
  for (const Margin& margin : columns) longest = std::max(longest, margin.values.size());
  return static_cast<int64_t>(longest);
}

Array MarginsModel::lines() const {
  Array matrix = Array::empty({std::ssize(columns), length()}, DType::float64);
  double* line = matrix.data<double>();
  for (const Margin& margin : columns) {
    std::fill(std::ranges::copy(margin.values, line).out, line + matrix.shape()[1], NAN);
    line += matrix.shape()[1];
  }
  return matrix;
}

EmpiricalQuantilePlan::EmpiricalQuantilePlan(const ArraySpec& table, const ArraySpec& u)
    : width(margins_width("empirical_quantile", table)), result{u.shape, DType::float64} {
  if (table.rank() == 2 && (u.rank() == 0 || u.shape.back() != width)) {
    throw InvalidArgument(fmt::format("empirical_quantile: the table has {} columns, but u has the shape {}",
                                      width, format_shape(u.shape)));
  }
  expect_real("empirical_quantile", u);
}

void EmpiricalQuantilePlan::run(const Array& table, const Array& u, const copula::RankOptions& options,
                                const Array& output) const {
  const Device device =
      wide_device(options.device, u.device(), rank_work(table.shape()[0], width, width, 2 * u.size()));
  MarginLookup(SortedColumns("empirical_quantile", table, device), device).quantiles(real_numbers(u), output);
}

}  // namespace detail

namespace copula {

using namespace detail;

Tails parse_tails(std::string_view name) { return parse_choice<Tails>("kind of tails", name, kTailsNames); }

std::string_view tails_name(Tails tails) { return kTailsNames.at(static_cast<size_t>(tails)); }

Margins::Margins(MarginsModel model) : model_(std::make_shared<const MarginsModel>(std::move(model))) {}

Margins Margins::fit(const Array& table, const MarginsFitOptions& options) {
  const int64_t width = margins_width("margins", spec_of(table));
  expect_variable_count(width);
  expect_valid_names(options.names, width);
  if (!options.var_types.empty() && std::ssize(options.var_types) != width)
    throw InvalidArgument(
        fmt::format("margins: {} columns cannot have {} var_types", width, options.var_types.size()));
  if (!(options.tail_share > 0 && options.tail_share < 0.5)) {
    throw InvalidArgument(
        fmt::format("margins: the share of a tail must lie between 0 and 0.5, not {}", options.tail_share));
  }
  const Device device =
      wide_device(options.device, table.device(), rank_work(table.shape()[0], width, width, table.size()));
  const SortedColumns sorted("margins", table, device, options.names);
  const Array lines = sorted.lines.to(Device());
  MarginsModel model{std::vector<Margin>(width), options.ratios, options.tail_share};
  const int threads = threads_for(device.is_gpu() ? Device() : device, table.size(), 1 << 12);
  for_each_task(threads, width, [&](int64_t column, int) {
    const double* line = lines.data<double>() + column * lines.shape()[1];
    if (options.ratios && line[0] < 0) {
      throw InvalidArgument(fmt::format("margins: {} holds {}, which is no ratio of prices",
                                        margin_label(options.names, column), line[0]));
    }
    Margin& margin = model.columns[column];
    margin.values.assign(line, line + sorted.counts[column]);
    margin.is_discrete = !options.var_types.empty() && options.var_types[column] == VarType::discrete;
    if (options.tails != Tails::empirical && !margin.is_discrete) fit_tails(margin, column, options);
  });
  warn_of_tied_tails(model, options);
  return Margins(std::move(model));
}

int Margins::variables() const { return static_cast<int>(model_->columns.size()); }
bool Margins::ratios() const { return model_->ratios; }

Tails Margins::tails() const {
  const auto has_tail = [&](size_t end) {
    return std::ranges::any_of(model_->columns,
                               [&](const Margin& each) { return each.tails.at(end).has_value(); });
  };
  if (has_tail(0)) return has_tail(1) ? Tails::pareto : Tails::pareto_lower;
  return has_tail(1) ? Tails::pareto_upper : Tails::empirical;
}

double Margins::tail_share() const { return model_->tail_share; }
Array Margins::observations() const { return model_->lines().transpose().contiguous(); }

std::optional<ParetoTail> Margins::lower_tail(int variable) const {
  return margin_at(*model_, variable).tails[0];
}

std::optional<ParetoTail> Margins::upper_tail(int variable) const {
  return margin_at(*model_, variable).tails[1];
}

Margins Margins::select(std::span<const int> variables) const {
  expect_variable_count(std::ssize(variables));
  MarginsModel model{{}, model_->ratios, model_->tail_share};
  for (const int variable : variables) model.columns.push_back(margin_at(*model_, variable));
  return Margins(std::move(model));
}

Array Margins::quantile(const Array& u, const RankOptions& options) const {
  return looked_up("quantile", *model_, u, options, &MarginLookup::quantiles);
}

Array Margins::cdf(const Array& x, const RankOptions& options) const {
  return looked_up("cdf", *model_, x, options, &MarginLookup::probabilities);
}

Array empirical_quantile(const Array& table, const Array& u, const RankOptions& options) {
  const EmpiricalQuantilePlan plan(spec_of(table), spec_of(u));
  Output output("empirical_quantile", options.out, plan.result, u.device());
  output.expect_in_place_or_apart(u);
  plan.run(table, u, options, output.target());
  return std::move(output).finish();
}

}  // namespace copula
}  // namespace isokern
