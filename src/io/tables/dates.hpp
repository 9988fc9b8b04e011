#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace isokern::detail {

/// Whether the cell is a date or a time of day in some common spelling, other than a bare number.
bool is_date(std::string_view cell);

/// Such as 202402 or 20240229.
bool has_year_first(double number);
/// Such as 22024, 29022024 or 2292024.
bool has_year_last(double number);
/// One of those, or with a short year as in 2402 or 290224.
bool is_packed_date(double number);

/// Also a year, a spreadsheet's number of a day, or a Unix time.
bool may_be_date(std::string_view cell);

/// Compares as the times do.
using Moment = std::array<double, 2>;

/// The orders of year, month and day come before this one, in which a number just grows with time.
inline constexpr size_t kByNumber = 3;

/// Of a date under one of those orders, if it fits it.
std::optional<Moment> moment_of(std::string_view cell, size_t order);

/// Whether the cell gives its year in full, so that it can be placed without its neighbours.
bool is_absolute_date(std::string_view cell);

}  // namespace isokern::detail
