#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace isokern::detail {

/// Whether the cell is a date or a time of day in some common spelling, other than a bare number.
bool is_date(std::string_view cell);

/// Such as 202402 or 20240229.
bool is_packed_date(double number);

/// Also a year, a spreadsheet's number of a day, or a Unix time.
bool may_be_date(double number);

/// Compares as the times do.
using Moment = std::array<double, 2>;

/// There are so many orders of year, month and day.
inline constexpr size_t kDateOrders = 3;

/// Of a date under one of those orders, if it fits it, or of a number that grows with time.
std::optional<Moment> moment_of(std::string_view cell, size_t order);

/// Whether the cell gives its year in full, so that it can be placed without its neighbours.
bool is_absolute_date(std::string_view cell);

}  // namespace isokern::detail
