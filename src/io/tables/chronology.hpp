#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/tables/text_table.hpp"

namespace isokern::detail {

/// The table's rows from the oldest on, by the `columns` that give their time, the coarsest first.
/// Throws FormatError if a date repeats, or their order cannot be told.
std::vector<int64_t> rows_by_date(const TextTable& table, std::span<const size_t> columns);

/// For each row of `table`, the row of `other` that has its time, or -1. The two may spell dates differently.
/// Throws as rows_by_date() does, for either.
std::vector<int64_t> rows_at_same_times(const TextTable& table, std::span<const size_t> columns,
                                        const TextTable& other, std::span<const size_t> other_columns);

}  // namespace isokern::detail
