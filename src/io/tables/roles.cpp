#include "io/tables/roles.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "io/tables/dates.hpp"

namespace isokern::detail {
namespace {

std::string folded_name(const TextTable& table, size_t column) {
  return column < table.header.names.size() ? folded(table.header.names[column]) : "";
}

bool names_part_of_date(std::string_view name) { return is_among(name, {"quarter", "month", "week", "day"}); }

bool are_dates(std::string_view name, std::span<const double> numbers, bool is_ordered) {
  const std::string_view last_word = name.substr(name.find_last_of(" _") + 1);
  if (is_among(last_word, {"date", "dates", "datum", "datetime", "timestamp", "unix", "yyyymm"}))
    return is_ordered || std::ranges::all_of(numbers, may_be_date);
  if (is_ordered && is_among(name, {"time", "day", "month", "year", "period"})) return true;
  return numbers.size() >= (is_ordered ? 3 : 10) && std::ranges::min(numbers) < std::ranges::max(numbers) &&
         std::ranges::all_of(numbers, is_packed_date);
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
  if (is_ordered && ((is_unnamed && column == 0) || is_among(name, {"index", "rownames", "unnamed: 0"})))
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
  return roles;
}

std::vector<size_t> date_columns(const TextTable& table, std::span<const ColumnRole> roles) {
  const bool has_dates = std::ranges::count(roles, ColumnRole::date) > 0;
  std::vector<size_t> columns;
  for (size_t column = 0; column < roles.size(); ++column) {
    if (!has_dates && roles[column] == ColumnRole::index) return {column};
    if (has_dates && (roles[column] == ColumnRole::date || roles[column] == ColumnRole::part_of_date))
      columns.push_back(column);
  }
  std::ranges::stable_sort(columns, {}, [&](size_t column) {
    const std::string name = folded_name(table, column);
    const std::string_view cell = cell_at(table.head.body[0]->fields, column);
    if (name == "year") return 0;
    if (cell.find(':') <= 2 || (name == "time" && cell.size() <= 6)) return 4;
    if (roles[column] == ColumnRole::date && (!names_part_of_date(name) || cell.size() > 3)) return 1;
    return name == "day" ? 3 : 2;
  });
  return columns;
}

}  // namespace isokern::detail
