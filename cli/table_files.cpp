#include "table_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "isokern/error.hpp"
#include "terminal.hpp"

namespace isokern::cli {

copula::TableReader open_table(const TableArguments& arguments, const std::vector<std::string>& wanted) {
  copula::TableOptions options{.columns = wanted};
  if (arguments.decimal) options.decimal = copula::parse_decimal_mark(*arguments.decimal);
  return copula::TableReader(arguments.path, options);
}

copula::TableReader open_table_for(const copula::Vine& vine, const TableArguments& arguments) {
  copula::TableReader table = open_table(arguments, vine.names());
  if (table.width() != vine.variables())
    table.refuse(fmt::format("has {} columns of numbers, but the model has {} variables", table.width(),
                             vine.variables()));
  if (!vine.names().empty() && !table.names().empty() && !table.has_wanted_names())
    warn("the table's columns have other names than the model's, and are taken in order");
  return table;
}

void report_remarks(const copula::TableReader& table) {
  for (const std::string& remark : table.remarks()) fmt::print(stderr, "{}\n", remark);
}

copula::Observations observations_in(copula::TableReader& table, const TableArguments& arguments) {
  if (arguments.drop_missing && arguments.keep_missing)
    throw InvalidArgument("give --drop-missing or --keep-missing, not both");
  copula::ObservationOptions options{.returns = arguments.returns};
  if (arguments.drop_missing) options.missing = copula::Missing::drop;
  if (arguments.keep_missing) options.missing = copula::Missing::keep;
  copula::Observations observations = table.observations(options);
  report_remarks(table);
  return observations;
}

copula::MarginsFitOptions margins_options(const TailArguments& tails, bool ratios,
                                          std::vector<std::string> names,
                                          std::vector<copula::VarType> var_types,
                                          const std::optional<copula::Margins>& before) {
  copula::MarginsFitOptions options{
      .ratios = ratios, .var_types = std::move(var_types), .names = std::move(names), .on_warning = warn};
  if (tails.kind) options.tails = copula::parse_tails(*tails.kind);
  if (tails.share && options.tails == copula::Tails::empirical)
    throw InvalidArgument("--tail-share is about Pareto tails; give --tails pareto too");
  if (before && !tails.kind) options.tails = before->tails();
  options.tail_share = tails.share.value_or(before ? before->tail_share() : options.tail_share);
  return options;
}

void expect_named_table(const TableArguments& margins) {
  if (margins.path.empty() &&
      (margins.returns || margins.drop_missing || margins.keep_missing || margins.decimal)) {
    throw InvalidArgument(
        "--returns, --drop-missing, --keep-missing and --decimal are about the table of --margins; name one");
  }
}

NamedMargins margins_for(const copula::Vine& vine, const TableArguments& table, const TailArguments& tails) {
  const std::optional<copula::Margins>& own = vine.margins();
  if (!table.path.empty()) {
    copula::TableReader reader = open_table_for(vine, table);
    const std::vector<std::string> names = reader.names().empty() ? vine.names() : reader.names();
    const copula::MarginsFitOptions options =
        margins_options(tails, table.returns, names, vine.var_types(), own);
    const Array values = observations_in(reader, table).values;
    const bool may_be_prices = own && own->ratios() && !table.returns &&
                               std::ranges::none_of(std::span(values.data<double>(), values.size()),
                                                    [](double cell) { return cell < 0; });
    return {copula::Margins::fit(values, options), names, may_be_prices};
  }
  if (!own) throw InvalidArgument("the model holds no margins; name a table with --margins, or fit it again");
  const copula::MarginsFitOptions options =
      margins_options(tails, own->ratios(), vine.names(), vine.var_types(), own);
  return {tails.kind ? copula::Margins::fit(own->observations(), options) : *own, vine.names()};
}

}  // namespace isokern::cli
