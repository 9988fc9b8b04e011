#include "io/tables/roles.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "core/text.hpp"
#include "io/tables/dates.hpp"

namespace isokern::detail {
namespace {

std::string folded_name(const TextTable& table, size_t column) {
  std::string name = column < table.header.names.size() ? folded(table.header.names[column]) : "";
  std::erase_if(name, [](char c) { return c == '<' || c == '>'; });
  return name;
}

bool names_part_of_date(std::string_view name) { return is_among(name, {"quarter", "month", "week", "day"}); }

/// From 1 for hours to 4 for parts of a second; 0 for a column that is named like no time of day.
int place_on_clock(const TextTable& table, size_t column) {
  const std::string name = folded_name(table, column);
  if (is_among(name, {"time", "hour", "hours", "hr", "hh", "hhmm", "hhmmss"})) return 1;
  if (is_among(name, {"minute", "minutes"})) return 2;
  if (is_among(name, {"second", "seconds", "sec"})) return 3;
  // These have other meanings too.
  if (column == 0 || !is_among(name, {"min", "mm", "ss", "ms"}) ||
      !are_whole(table.head.numbers_in(column, 0)))
    return 0;
  const int before = place_on_clock(table, column - 1);
  return before > 0 ? before + 1 : 0;
}

bool are_dates(std::string_view name, std::span<const double> numbers, bool is_ordered) {
  const auto all = [&](auto test) { return std::ranges::all_of(numbers, test); };
  const std::string_view last_word = name.substr(name.find_last_of(" _") + 1);
  if (is_among(last_word, {"date", "dates", "datum", "datetime", "timestamp", "unix"}) ||
      last_word.find("yymm") != std::string_view::npos || last_word.ends_with("yyyy"))
    return is_ordered || are_whole(numbers) || all([](double number) { return number >= 1800; });
  if (is_ordered && is_among(name, {"time", "day", "month", "year", "period"})) return true;
  if (numbers.size() < (is_ordered ? 3 : 10)) return false;
  const auto [low, high] = std::ranges::minmax(numbers);
  if (low < high && all(has_year_first)) return true;
  if (high - low >= 1e4 && all(has_year_last)) return true;
  return is_ordered && numbers.size() >= 10 && low < high && low > 1e4 &&
         all([](double yymmdd) { return has_year_first(2e7 + yymmdd); });
}

bool repeat(const TextTable& table, std::span<const size_t> columns, std::span<const ColumnRole> roles) {
  std::set<Fields> dates;
  return std::ranges::any_of(table.head.rows, [&](const TableHead::Line* row) {
    Fields date;
    for (const size_t column : columns) {
      if (roles[column] > ColumnRole::counted_variable) date.push_back(cell_at(row->fields, column));
    }
    return row->number > table.header.last_line() && !dates.insert(date).second;
  });
}

ColumnRole role_of_numbers(const TextTable& table, size_t column) {
  const std::string name = folded_name(table, column);
  const std::vector<double> numbers = table.head.numbers_in(column, table.header.last_line() + 1);
  const bool is_ordered = std::ranges::is_sorted(numbers) || std::ranges::is_sorted(numbers, std::greater());
  if (are_dates(name, numbers, is_ordered)) return ColumnRole::date;
  if (is_among(name, {"day", "month"}) && are_whole(numbers) &&
      std::ranges::all_of(numbers, [](double day) { return day <= 31; }))
    return ColumnRole::part_of_date;

  const bool is_unnamed = !table.header.names.empty() && name.empty();
  if (is_unnamed && numbers.empty()) return ColumnRole::label;
  if (((is_unnamed && column == 0) || is_among(name, {"index", "rownames", "unnamed: 0"})) &&
      (is_ordered || std::ranges::all_of(numbers, is_packed_date)))
    return ColumnRole::index;
  if ((is_ordered && is_among(name, {"id", "row", "obs"})) ||
      (is_unnamed && column == 0 && are_whole(numbers)))
    return ColumnRole::label;
  if (numbers.size() < 10 || !are_counted(numbers)) return ColumnRole::variable;
  const bool has_no_gaps = numbers.back() - numbers.front() == static_cast<double>(numbers.size() - 1);
  return column == 0 && has_no_gaps && numbers[0] <= 1 ? ColumnRole::label : ColumnRole::counted_variable;
}

}  // namespace

std::vector<ColumnRole> roles_in(const TextTable& table) {
  std::vector<ColumnRole> roles(std::max(table.head.width(), table.header.names.size()), ColumnRole::label);
  for (size_t column = 0; column < roles.size(); ++column) {
    if (table.head.holds_numbers(column)) {
      roles[column] = role_of_numbers(table, column);
    } else if (table.head.kinds[column] == CellKind::date) {
      roles[column] = ColumnRole::date;
    } else if (names_part_of_date(folded_name(table, column))) {
      roles[column] = ColumnRole::part_of_date;
    }
  }
  // Where the dates tell the rows apart, a column of hours or times is more likely a duration.
  if (const std::vector<size_t> columns = date_columns(table, roles); repeat(table, columns, roles)) {
    for (const size_t column : columns) {
      if (roles[column] <= ColumnRole::counted_variable) roles[column] = ColumnRole::part_of_date;
    }
  }
  return roles;
}

std::vector<size_t> date_columns(const TextTable& table, std::span<const ColumnRole> roles) {
  const bool has_dates = std::ranges::count(roles, ColumnRole::date) > 0;
  std::vector<size_t> columns;
  for (size_t column = 0; column < roles.size(); ++column) {
    if (!has_dates && roles[column] == ColumnRole::index) return {column};
    if (has_dates && (roles[column] == ColumnRole::date || roles[column] == ColumnRole::part_of_date ||
                      place_on_clock(table, column) > 0))
      columns.push_back(column);
  }
  std::ranges::stable_sort(columns, {}, [&](size_t column) {
    const std::string name = folded_name(table, column);
    const std::string_view cell = cell_at(table.head.body[0]->fields, column);
    if (name == "year") return 0;
    if (cell.find(':') <= 2) return 4;
    if (const int place = place_on_clock(table, column);
        place > 0 && (roles[column] != ColumnRole::date || cell.size() <= 6))
      return 3 + place;
    if (roles[column] == ColumnRole::date && (!names_part_of_date(name) || cell.size() > 3)) return 1;
    return name == "day" ? 3 : 2;
  });
  return columns;
}

RowNames row_names_in(const TextTable& table, std::span<const ColumnRole> roles) {
  if (roles[0] != ColumnRole::label && roles[0] != ColumnRole::index) return RowNames::none;
  if (!table.head.holds_numbers(0)) {
    // In a column of categories, "total" is one of them.
    return repeat(table, std::array<size_t, 1>{0}, roles) ? RowNames::none : RowNames::words;
  }
  return table.head.numbers_in(0, table.header.last_line() + 1).empty() ? RowNames::none : RowNames::numbers;
}

bool names_summary(std::string_view row_name) {
  if (row_name.ends_with(':')) row_name.remove_suffix(1);
  return is_among(folded(row_name), {"total", "totals", "subtotal", "grand total", "sum", "mean", "average",
                                     "avg", "median", "std", "stdev", "summe", "gesamt", "mittelwert"});
}

}  // namespace isokern::detail
