#pragma once

#include <string>

#include "io/tables/source.hpp"

// Tells which columns of a table that has been read whole cover only a part of its time.
namespace isokern::detail {

int64_t missing_in_row(const Array& values, int64_t row);

/// Such as `column "A" ends on 2007-12-31, and column "B" starts on 2011-01-03`; empty if there are none.
std::string short_columns(const TableSource& table, const Array& values);

/// The same for prices that have long stood still at the end of `rows`, as those of a delisted share may.
std::string stale_columns(const TableSource& table, const Array& values, std::span<const int64_t> rows);

}  // namespace isokern::detail
