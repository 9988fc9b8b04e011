#include "commands/copulas.hpp"

#include "options/command_line.hpp"

namespace isokern::cli {
namespace {

void add_decimal(CLI::App& command, TableArguments& table) {
  command.add_option("--decimal", table.decimal,
                     "The table's decimal mark, point or comma [as its numbers show]");
}

void add_observation_options(CLI::App& command, TableArguments& table) {
  command.add_flag("--returns", table.returns, "The table holds prices; take the ratios of successive ones");
  command.add_flag("--drop-missing", table.drop_missing, "Leave out the table's rows that lack a number");
  add_decimal(command, table);
}

}  // namespace

void add_copula_commands(CommandLine& line) {
  auto& fitting = line.kept<CopulaFitArguments>();
  auto& evaluating = line.kept<CopulaLogpdfArguments>();
  auto& sampling = line.kept<CopulaSampleArguments>();
  CLI::App& copula = *line.app().add_subcommand("copula", "Fit, evaluate and sample vine copulas");
  copula.require_subcommand(0, 1);

  CLI::App& fit = line.add(copula, "fit", "Fit a vine to the ranks of a table's columns",
                           [&] { return run_copula_fit(fitting); });
  fit.add_option("table", fitting.table.path, "A CSV or .npy file, with a row for each observation")
      ->required();
  fit.add_option("-o,--output", fitting.output, "The .json file to write, in vinecopulib's format")
      ->required();
  add_observation_options(fit, fitting.table);
  const auto add_list = [&](const char* name, std::vector<std::string>& items, const char* description) {
    fit.add_option(name, items, description)->delimiter(',')->allow_extra_args(false)->type_name("A,B");
  };
  add_list("--columns", fitting.columns, "The columns to fit [all but dates, labels and row numbers]");
  add_list("--families", fitting.families,
           "Of indep, gaussian, student, clayton, gumbel, frank and joe [all]");
  fit.add_option("--criterion", fitting.criterion, "aic or bic [aic]");
  add_integer(fit, "--truncation", fitting.truncation, "The most trees to fit [all]");
  fit.add_option("--plot", fitting.plot, "A .png file for a pairs plot of the data beside the model");

  CLI::App& logpdf = line.add(copula, "logpdf", "The log density of each row; prints their sum",
                              [&] { return run_copula_logpdf(evaluating); });
  logpdf.add_option("model", evaluating.model, "A vine's .json file")->required();
  logpdf.add_option("table", evaluating.table.path, "A CSV or .npy file of numbers from 0 to 1")->required();
  logpdf.add_option("-o,--output", evaluating.output, "The .csv or .npy file to write")->required();
  add_decimal(logpdf, evaluating.table);
  add_real(logpdf, "--clip-eps", evaluating.clip_eps, "How far probabilities are kept from 0 and 1 [1e-10]");

  CLI::App& sample =
      line.add(copula, "sample", "Draw uniforms or scenarios", [&] { return run_copula_sample(sampling); });
  sample.add_option("model", sampling.model, "A vine's .json file")->required();
  sample.add_option("-o,--output", sampling.output, "The .csv or .npy file to write")->required();
  add_number<int64_t>(sample, "-n", sampling.count, "How many rows", "a whole number such as 10000000")
      ->required();
  add_number<uint64_t>(sample, "--seed", sampling.seed, "Decides the samples [1]",
                       "a whole number from 0 to 2^64 - 1");
  add_number<int64_t>(sample, "--start", sampling.start, "The number of the first row [0]", "a whole number");
  sample.add_option("--margins", sampling.margins.path,
                    "A table whose columns give the scenarios their distributions");
  add_observation_options(sample, sampling.margins);
}

}  // namespace isokern::cli
