#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/tables/text_table.hpp"

// Which columns of a table of observations are variables, and which tell the time.
namespace isokern::detail {

enum class ColumnRole : uint8_t {
  variable,
  counted_variable,  ///< Of whole numbers that only rise or only fall, and so perhaps no variable.
  date,
  part_of_date,  ///< Such as a month beside a year, or an hour beside a day.
  index,         ///< Unnamed: row numbers, or dates if all look like them.
  label,
};

/// One for every field of a row. Named columns at the end may be empty for a while.
std::vector<ColumnRole> roles_in(const TextTable& table);

/// The columns that together give a row's time, the coarsest first.
std::vector<size_t> date_columns(const TextTable& table, std::span<const ColumnRole> roles);

/// What tells the rows apart in the first column.
enum class RowNames : uint8_t { none, numbers, words };
RowNames row_names_in(const TextTable& table, std::span<const ColumnRole> roles);

/// Whether a row of this name is likely a total or a mean of the others.
bool names_summary(std::string_view row_name);

}  // namespace isokern::detail
