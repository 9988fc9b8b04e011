#include "commands/copulas.hpp"

#include "options/command_line.hpp"

namespace isokern::cli {
namespace {

CLI::Option* add_items(CLI::App& command, const char* name, std::vector<std::string>& items,
                       const char* description) {
  return command.add_option(name, items, description)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B");
}

void add_decimal(CLI::App& command, TableArguments& table) {
  command.add_option("--decimal", table.decimal,
                     "The table's decimal mark, point or comma [as its numbers show]");
}

void add_observation_options(CLI::App& command, TableArguments& table) {
  command.add_flag("--returns", table.returns, "The table holds prices; take the ratios of successive ones");
  command.add_flag("--drop-missing", table.drop_missing, "Leave out the table's rows that lack a number");
  command.add_flag("--keep-missing", table.keep_missing, "Use the numbers of those rows too");
  add_decimal(command, table);
}

void add_tail_options(CLI::App& command, TailArguments& tails) {
  command.add_option(
      "--tails", tails.kind,
      "Of the margins: empirical, or to go past the data pareto, pareto_lower or pareto_upper");
  add_real(command, "--tail-share", tails.share, "The share of the rows in each Pareto tail [0.1]");
}

/// What `sample` and `risk` share.
template <class Arguments>
void add_scenario_options(CLI::App& command, Arguments& arguments) {
  add_number<uint64_t>(command, "--seed", arguments.seed, "Decides the samples [1]",
                       "a whole number from 0 to 2^64 - 1");
  add_number<int64_t>(command, "--start", arguments.start, "The number of the first row [0]",
                      "a whole number");
  command.add_option("--margins", arguments.margins.path,
                     "A table whose columns give the scenarios their distributions");
  add_observation_options(command, arguments.margins);
  add_tail_options(command, arguments.tails);
  add_items(command, "--given", arguments.given,
            "Variables to hold at a probability, as DAX=0.01 for its 1% quantile");
  command.add_flag("--qmc", arguments.qmc, "Draw from scrambled Sobol points");
}

void add_risk_command(CommandLine& line, CLI::App& copula) {
  auto& arguments = line.kept<CopulaRiskArguments>();
  CLI::App& risk = line.add(copula, "risk", "A portfolio's value at risk and expected shortfall",
                            [&] { return run_copula_risk(arguments); });
  risk.add_option("model", arguments.model, "A vine's .json file")->required();
  add_items(risk, "--weights", arguments.weights,
            "The holding of each variable, or of some as DAX=0.6,SMI=0.4")
      ->required();
  add_items(risk, "--levels,--level", arguments.levels, "The confidence levels [0.95,0.99]");
  add_number<int64_t>(risk, "-n", arguments.count, "How many scenarios [1000000]",
                      "a whole number such as 10000000");
  add_scenario_options(risk, arguments);
  add_number<int64_t>(risk, "--chunk", arguments.chunk,
                      "How many scenarios are in memory at once; it changes no figure", "a whole number");
  add_json(risk, arguments.json);
}

}  // namespace

void add_copula_commands(CommandLine& line) {
  auto& fitting = line.kept<CopulaFitArguments>();
  auto& evaluating = line.kept<CopulaLogpdfArguments>();
  auto& sampling = line.kept<CopulaSampleArguments>();
  CLI::App& copula = *line.app().add_subcommand(
      "copula", "Fit, evaluate and sample vine copulas, and tell a portfolio's risk");
  copula.require_subcommand(0, 1);

  CLI::App& fit = line.add(copula, "fit", "Fit a vine to the ranks of a table's columns",
                           [&] { return run_copula_fit(fitting); });
  fit.add_option("table", fitting.table.path, "A CSV or .npy file, with a row for each observation")
      ->required();
  fit.add_option("-o,--output", fitting.output, "The .json file to write, in vinecopulib's format")
      ->required();
  add_observation_options(fit, fitting.table);
  add_items(fit, "--columns", fitting.columns, "The columns to fit [all but dates, labels and row numbers]");
  add_items(fit, "--families", fitting.families,
            "Of indep, gaussian, student, clayton, gumbel, frank, joe, bb1, bb6, bb7, bb8, tawn and tll [all "
            "but tll]");
  add_items(fit, "--discrete", fitting.discrete, "The columns that hold counts or levels");
  add_items(fit, "--given", fitting.given, "The columns that sample and risk must be able to take as given");
  fit.add_option(
      "--weights", fitting.weights,
      "The column that holds the rows' weights, or a file of them, by date or in the order of the rows");
  fit.add_option("--structure", fitting.structure, "A vine's .json file, whose trees are kept");
  fit.add_option("--criterion", fitting.criterion, "aic or bic [aic]");
  add_integer(fit, "--truncation", fitting.truncation, "The most trees to fit [all]");
  fit.add_option("--plot", fitting.plot, "A .png file for a pairs plot of the data beside the model");
  add_tail_options(fit, fitting.tails);
  fit.add_flag("--no-margins", fitting.no_margins,
               "Leave the columns' distributions, and so the data, out of the model");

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
  add_scenario_options(sample, sampling);
  sample.add_flag("--scenarios", sampling.scenarios,
                  "Write scenarios under the model's own margins, not uniforms");

  add_risk_command(line, copula);
}

}  // namespace isokern::cli
