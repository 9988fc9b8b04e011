#pragma once

#include <string>
#include <vector>

#include "commands/copulas.hpp"
#include "isokern/copula/margins.hpp"
#include "isokern/copula/tables.hpp"

// What the copula commands share: their tables, their margins and their sampling.
namespace isokern::cli {

copula::TableReader open_table(const TableArguments& arguments, const std::vector<std::string>& wanted);

/// The table's columns for the vine's variables.
copula::TableReader open_table_for(const copula::Vine& vine, const TableArguments& arguments);

/// Tells on stderr how the table was read.
void report_remarks(const copula::TableReader& table);

/// All of the table, with its remarks reported.
copula::Observations observations_in(copula::TableReader& table, const TableArguments& arguments);

/// What `tails` leaves open is as in the margins `before`.
copula::MarginsFitOptions margins_options(const TailArguments& tails, bool ratios,
                                          std::vector<std::string> names,
                                          std::vector<copula::VarType> var_types,
                                          const std::optional<copula::Margins>& before = {});

struct NamedMargins {
  copula::Margins margins;
  std::vector<std::string> names;
  /// The model's own margins are ratios, and these are of a table taken as it stands, with no number below 0.
  bool may_be_prices = false;
};

/// Refuses options of a table that is not named.
void expect_named_table(const TableArguments& margins);

/// Those of the table if one is named, and else the model's own. The tails are of the model's kind unless
/// others are asked for.
NamedMargins margins_for(const copula::Vine& vine, const TableArguments& table, const TailArguments& tails);

}  // namespace isokern::cli
