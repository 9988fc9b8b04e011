#pragma once

#include "io/tables/header.hpp"

namespace isokern::detail {

/// Mends the names of a header that pandas wrote from columns with two levels, as yfinance's are: a row of
/// fields and a row of tickers in either order, and perhaps a row with the name of the dates.
void join_levels(const TableHead& head, TableHeader& header);

}  // namespace isokern::detail
