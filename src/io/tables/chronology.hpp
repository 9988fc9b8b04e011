#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/tables/text_table.hpp"

namespace isokern::detail {

/// The table's rows from the oldest on, by the `columns` that give their time, the coarsest first.
/// Throws FormatError if a date repeats, or their order cannot be told.
std::vector<int64_t> rows_by_date(const TextTable& table, std::span<const size_t> columns);

}  // namespace isokern::detail
