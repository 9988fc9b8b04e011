#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "commands/copulas.hpp"
#include "edge_table.hpp"
#include "isokern/copula/ranks.hpp"
#include "isokern/copula/risk.hpp"
#include "isokern/copula/vine.hpp"
#include "isokern/error.hpp"
#include "isokern/reduce.hpp"
#include "table_files.hpp"
#include "terminal.hpp"
#include "variables.hpp"

namespace isokern::cli {
namespace {

using copula::TableReader;
using copula::Vine;

// As text, so many take up to 100 MB of a model's file.
constexpr int64_t kMostSavedNumbers = 1 << 22;

int64_t rows_at_once(const Vine& vine) { return std::max((1 << 21) / vine.variables(), 512); }

/// `u` is what was read last. A missing number gives NaN, and is no error.
void expect_probabilities(const TableReader& table, const Array& u) {
  const std::span<const double> cells(u.data<double>(), u.size());
  const auto outside = std::ranges::find_if(
      cells, [](double cell) { return std::abs(cell - 0.5) > 0.5 + copula::kProbabilitySlack; });
  if (outside == cells.end()) return;
  const int64_t i = outside - cells.begin();
  throw InvalidArgument(
      fmt::format("{}: {} is no probability; give numbers from 0 to 1, such as ranks over n + 1",
                  table.place(i / table.width(), i % table.width()), *outside));
}

/// The table to fit, without the column of weights if it has that.
TableReader open_table_to_fit(const CopulaFitArguments& arguments, std::optional<TableReader>& weights) {
  TableReader table = open_table(arguments.table, arguments.columns);
  if (!arguments.columns.empty() && !table.has_wanted_names())
    table.refuse(fmt::format("has no column named {}", in_quotes(arguments.columns[0])));
  if (!arguments.weights) return table;
  weights = open_table(arguments.table, {*arguments.weights});
  if (!weights->has_wanted_names()) {
    weights.reset();
    if (std::filesystem::exists(*arguments.weights)) return table;
    table.refuse(fmt::format("has no column named {} for --weights, and there is no such file",
                             in_quotes(*arguments.weights)));
  }
  std::vector<std::string> others = table.names();
  if (std::erase(others, weights->names()[0]) == 0) return table;
  if (others.empty()) table.refuse("has no column of numbers beside the weights");
  return open_table(arguments.table, others);
}

/// One for each observation: from the table's own `column`, or else from a file.
Array row_weights(const std::string& source, std::optional<TableReader>& column, const TableReader& table,
                  const std::vector<int64_t>& rows) {
  TableReader reader = column ? std::move(*column) : TableReader(source);
  if (reader.width() != 1)
    reader.refuse(fmt::format("must have one column of weights, not {}", reader.width()));
  const std::vector<double> all = reader.read().to_vector<double>();
  std::vector<double> weights;
  for (const int64_t row : column ? rows : reader.rows_matching(table, rows)) {
    weights.push_back(all.at(row));
    if (!(weights.back() >= 0 && std::isfinite(weights.back())))
      throw InvalidArgument(fmt::format("{}: a weight must be finite and not negative, not {}",
                                        reader.place(row, 0), weights.back()));
  }
  return Array::from(weights);
}

/// The model's edges, with its variables matched to the table's columns by name if both have names.
std::vector<copula::Edge> structure_in(const std::string& path, const std::vector<std::string>& names,
                                       int64_t width) {
  const Vine model = Vine::load(path);
  if (model.variables() != width) {
    throw InvalidArgument(fmt::format("--structure: {} has {} variables, but the table has {} columns",
                                      in_quotes(path), model.variables(), width));
  }
  std::vector<copula::Edge> edges = model.edges();
  if (names.empty() || model.names().empty()) return edges;
  std::vector<int> columns;
  for (const std::string& name : model.names()) columns.push_back(variable_named("--structure", names, name));
  for (copula::Edge& edge : edges) {
    edge.first = columns[edge.first];
    edge.second = columns[edge.second];
    for (int& variable : edge.given) variable = columns[variable];
  }
  return edges;
}

/// A discrete vine's table has the left limits too, under the names that pseudo_obs gives them in Python.
TableReader open_probabilities_for(const Vine& vine, const TableArguments& arguments) {
  const std::vector<copula::VarType> types = vine.var_types();
  if (std::ranges::count(types, copula::VarType::discrete) == 0) return open_table_for(vine, arguments);
  std::vector<std::string> names = vine.names();
  for (size_t k = 0; k < vine.names().size(); ++k) {
    if (types[k] == copula::VarType::discrete) names.push_back(vine.names()[k] + "_left");
  }
  return open_table(arguments, names);
}

std::optional<copula::Margins> margins_to_save(const CopulaFitArguments& arguments, const Array& observations,
                                               const copula::VineFitOptions& fit) {
  const copula::MarginsFitOptions options =
      margins_options(arguments.tails, arguments.table.returns, fit.names, fit.var_types);
  if (!arguments.no_margins && observations.size() <= kMostSavedNumbers)
    return copula::Margins::fit(observations, options);
  const std::string reason = arguments.no_margins
                                 ? "--no-margins is given"
                                 : fmt::format("the table has over {} numbers", kMostSavedNumbers);
  if (arguments.tails.kind)
    throw InvalidArgument(reason +
                          ", so the model holds no margins; give --tails to sample or risk, with --margins");
  if (!arguments.no_margins) warn(reason + ", so the model holds no margins; give sample and risk --margins");
  return {};
}

}  // namespace

int run_copula_fit(const CopulaFitArguments& arguments) {
  output_format(arguments.output, {".json"});
  if (arguments.plot) output_format(*arguments.plot, {".png"});
  Progress progress("fitting");
  copula::VineFitOptions options{.criterion = copula::parse_criterion(arguments.criterion),
                                 .truncation = arguments.truncation,
                                 .on_warning = warn,
                                 .on_progress = [&](double share) { progress.show(share); }};
  for (const std::string& name : arguments.families) options.families.push_back(copula::parse_family(name));

  std::optional<TableReader> weights_column;
  TableReader table = open_table_to_fit(arguments, weights_column);
  if (table.width() < 2) table.refuse("has one column of numbers, and a copula needs two or more");
  if (arguments.plot && table.width() > copula::kMostPlottedVariables) {
    throw InvalidArgument(fmt::format("--plot can draw {} columns, not {}; choose some with --columns",
                                      copula::kMostPlottedVariables, table.width()));
  }
  options.names = table.names();
  const std::vector<std::string> names = or_numbered(options.names, table.width(), "u");
  options.var_types.resize(names.size(), copula::VarType::continuous);
  for (const std::string& name : arguments.discrete)
    options.var_types[variable_named("--discrete", names, name)] = copula::VarType::discrete;
  for (const std::string& name : arguments.given)
    options.given.push_back(variable_named("--given", names, name));
  if (arguments.structure)
    options.structure = structure_in(*arguments.structure, options.names, table.width());
  copula::ModelWriter output(arguments.output);

  const copula::Observations observations = observations_in(table, arguments.table);
  const std::optional<copula::Margins> margins = margins_to_save(arguments, observations.values, options);
  if (arguments.weights)
    options.weights = row_weights(*arguments.weights, weights_column, table, observations.rows);
  const Array u = copula::pseudo_obs(observations.comparable, {.var_types = options.var_types});
  const Vine vine = Vine::fit(u, options).with_margins(margins);
  progress.clear();
  output.write(vine);
  if (arguments.plot)
    copula::save_pairs_plot(*arguments.plot, u.slice(0, vine.variables(), 1).contiguous(),
                            vine.sample(u.shape()[0]), names);
  output.commit();
  print_edge_table(vine, names);
  if (margins) {
    fmt::print(stderr,
               "{} holds the table's data, each column sorted; to share it without, give --no-margins\n",
               in_quotes(arguments.output));
  }
  fmt::print(stderr, "wrote {}, fitted on {}\n", in_quotes(arguments.output),
             last_device().value_or(Device()).name());
  return 0;
}

int run_copula_logpdf(const CopulaLogpdfArguments& arguments) {
  output_format(arguments.output, {".csv", ".npy"});
  const Vine vine = Vine::load(arguments.model);
  TableReader table = open_probabilities_for(vine, arguments.table);
  auto output = copula::TableWriter::of_vector(arguments.output, "log_pdf");
  RunningReduce total;
  Progress progress("evaluating");
  for (bool is_last = false; !is_last; progress.show(table.progress())) {
    const Array u = table.read(rows_at_once(vine));
    is_last = u.shape()[0] < rows_at_once(vine);
    expect_probabilities(table, u);
    const Array log_pdf =
        vine.log_pdf(u, {.clip_eps = arguments.clip_eps.value_or(copula::VineOptions().clip_eps)});
    total.add(log_pdf);
    output.append(log_pdf);
  }
  progress.clear();
  output.commit();
  report_remarks(table);
  const auto log_likelihood = total.result().item<double>();
  fmt::print("{}\n", std::isnan(log_likelihood) ? std::abs(log_likelihood) : log_likelihood);
  report_written(arguments.output, {total.count()}, DType::float64);
  return 0;
}

int run_copula_sample(const CopulaSampleArguments& arguments) {
  output_format(arguments.output, {".csv", ".npy"});
  expect_named_table(arguments.margins);
  const bool has_margins = arguments.scenarios || !arguments.margins.path.empty();
  if (!has_margins && (arguments.tails.kind || arguments.tails.share))
    throw InvalidArgument("--tails and --tail-share are about margins; give --scenarios or --margins too");
  if (arguments.count < 0 || arguments.start < 0 || arguments.start > INT64_MAX - arguments.count)
    throw InvalidArgument("-n and --start must not be negative, and their sum must be below 2^63");
  const Vine vine = Vine::load(arguments.model);
  const auto chosen =
      has_margins ? std::optional(margins_for(vine, arguments.margins, arguments.tails)) : std::nullopt;
  const std::vector<std::string> names =
      or_numbered(chosen ? chosen->names : vine.names(), vine.variables(), chosen ? "x" : "u");
  const std::map<int, double> given =
      numbers_by_variable("--given", arguments.given, vine.names().empty() ? names : vine.names());
  if (chosen) copula::expect_reachable(chosen->margins, given, names);
  if (chosen && chosen->may_be_prices)
    warn(
        "the model is of returns, but the scenarios are of the table's own numbers; for prices, give "
        "--returns");
  // An empty sample at the end has what is past a limit refused before any is written.
  vine.sample(0, {.start = arguments.start + arguments.count, .given = given, .qmc = arguments.qmc});
  copula::TableWriter output(arguments.output, names);
  Progress progress("sampling");
  for (int64_t done = 0; done == 0 || done < arguments.count; done += rows_at_once(vine)) {
    const Array rows = vine.sample(
        std::min(rows_at_once(vine), arguments.count - done),
        {.seed = arguments.seed, .start = arguments.start + done, .given = given, .qmc = arguments.qmc});
    output.append(chosen ? chosen->margins.quantile(rows, {.out = rows}) : rows);
    progress.show(static_cast<double>(done) / static_cast<double>(arguments.count));
  }
  progress.clear();
  output.commit();
  report_written(arguments.output, {arguments.count, vine.variables()}, DType::float64);
  return 0;
}

}  // namespace isokern::cli
