#pragma once

#include "commands/copulas.hpp"
#include "io/tables/reader.hpp"

namespace isokern::cli {

detail::TableReader open_table(const TableArguments& arguments, std::span<const std::string> wanted);

/// Tells on stderr how the table was read.
void report_remarks(const detail::TableReader& table);

/// All of the table as finite numbers, or the ratios of its successive prices.
Array observations_in(detail::TableReader& table, const TableArguments& arguments);

}  // namespace isokern::cli
