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

}  // namespace isokern::detail
