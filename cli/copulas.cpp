#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "commands/copulas.hpp"
#include "core/text.hpp"
#include "edge_table.hpp"
#include "io/tables/pairs_plot.hpp"
#include "io/tables/reader.hpp"
#include "io/tables/writer.hpp"
#include "isokern/copula/ranks.hpp"
#include "isokern/copula/vine.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "isokern/reduce.hpp"
#include "ops/copula/families/host_math.hpp"
#include "table_files.hpp"
#include "terminal.hpp"

namespace isokern::cli {
namespace {

using copula::Vine;
using detail::TableReader;

int64_t rows_at_once(const Vine& vine) { return std::max((1 << 21) / vine.variables(), 512); }

void expect_fit_for(const Vine& vine, const TableReader& table) {
  if (table.width() != vine.variables())
    table.refuse(fmt::format("has {} columns of numbers, but the model has {} variables", table.width(),
                             vine.variables()));
  if (!vine.names().empty() && !table.names().empty() && !table.has_wanted_names())
    warn("the table's columns have other names than the model's, and are taken in order");
}

/// `u` is what was read last. A missing number gives NaN, and is no error.
void expect_probabilities(const TableReader& table, const Array& u) {
  const std::span<const double> cells(u.data<double>(), u.size());
  const auto outside = std::ranges::find_if(
      cells, [](double cell) { return !std::isnan(cell) && detail::HostMath().is_no_probability(cell); });
  if (outside == cells.end()) return;
  const int64_t i = outside - cells.begin();
  throw InvalidArgument(
      fmt::format("{}: {} is no probability; give numbers from 0 to 1, such as ranks over n + 1",
                  table.place(i / table.width(), i % table.width()), *outside));
}

std::vector<std::string> or_numbered(std::vector<std::string> names, int64_t count, std::string_view letter) {
  for (auto k = std::ssize(names); k < count; ++k) names.push_back(fmt::format("{}{}", letter, k + 1));
  return names;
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

  TableReader table = open_table(arguments.table, arguments.columns);
  if (!arguments.columns.empty() && !table.has_wanted_names())
    table.refuse(fmt::format("has no column named {}", detail::quoted(arguments.columns[0])));
  if (table.width() < 2) table.refuse("has one column of numbers, and a copula needs two or more");
  if (arguments.plot && table.width() > detail::kMostPlottedVariables) {
    throw InvalidArgument(fmt::format("--plot can draw {} columns, not {}; choose some with --columns",
                                      detail::kMostPlottedVariables, table.width()));
  }
  options.names = table.names();
  detail::OutputFile output(arguments.output);

  const Array u = copula::pseudo_obs(observations_to_rank(table, arguments.table));
  const Vine vine = Vine::fit(u, options);
  progress.clear();
  const std::vector<std::string> names = or_numbered(vine.names(), vine.variables(), "u");
  const std::string text = vine.to_json() + '\n';
  output.write(text.data(), std::ssize(text));
  output.close();
  if (arguments.plot) detail::save_pairs_plot(*arguments.plot, u, vine.sample(u.shape()[0]), names);
  output.commit();
  print_edge_table(vine, names);
  fmt::print(stderr, "wrote {}, fitted on {}\n", detail::quoted(arguments.output),
             last_device().value_or(Device()).name());
  return 0;
}

int run_copula_logpdf(const CopulaLogpdfArguments& arguments) {
  output_format(arguments.output, {".csv", ".npy"});
  const Vine vine = Vine::load(arguments.model);
  TableReader table = open_table(arguments.table, vine.names());
  expect_fit_for(vine, table);
  const std::string name = "log_pdf";
  detail::TableWriter output(arguments.output, {&name, 1}, {});
  RunningReduce total;
  Progress progress("evaluating");
  for (bool is_last = false; !is_last; progress.show(table.progress())) {
    detail::InterruptScope::poll();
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
  const TableArguments& given = arguments.margins;
  if (given.path.empty() && (given.returns || given.drop_missing || given.decimal))
    throw InvalidArgument(
        "--returns, --drop-missing and --decimal are about the table of --margins; name one");
  if (arguments.count < 0 || arguments.start < 0 || arguments.start > INT64_MAX - arguments.count)
    throw InvalidArgument("-n and --start must not be negative, and their sum must be below 2^63");
  const Vine vine = Vine::load(arguments.model);
  std::vector<std::string> names = vine.names();
  std::optional<Array> margins;
  if (!arguments.margins.path.empty()) {
    TableReader table = open_table(arguments.margins, names);
    expect_fit_for(vine, table);
    margins = observations_in(table, arguments.margins);
    if (!table.names().empty()) names = table.names();
  }
  detail::TableWriter output(arguments.output, or_numbered(names, vine.variables(), margins ? "x" : "u"),
                             {vine.variables()});
  Progress progress("sampling");
  for (int64_t done = 0; done == 0 || done < arguments.count; done += rows_at_once(vine)) {
    detail::InterruptScope::poll();
    const Array rows = vine.sample(std::min(rows_at_once(vine), arguments.count - done),
                                   {.seed = arguments.seed, .start = arguments.start + done});
    output.append(margins ? copula::empirical_quantile(*margins, rows, {.out = rows}) : rows);
    progress.show(static_cast<double>(done) / static_cast<double>(arguments.count));
  }
  progress.clear();
  output.commit();
  report_written(arguments.output, {arguments.count, vine.variables()}, DType::float64);
  return 0;
}

}  // namespace isokern::cli
