#pragma once

#include "commands/copulas.hpp"
#include "io/tables/reader.hpp"

namespace isokern::cli {

detail::TableReader open_table(const TableArguments& arguments, std::span<const std::string> wanted);

/// Tells on stderr how the table was read.
void report_remarks(const detail::TableReader& table);

/// All of the table as finite numbers, or the ratios of its successive prices.
Array observations_in(detail::TableReader& table, const TableArguments& arguments);

/// The same where only their order within each column matters, which is exact for 64-bit integers too.
Array observations_to_rank(detail::TableReader& table, const TableArguments& arguments);

}  // namespace isokern::cli
