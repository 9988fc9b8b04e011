#include "io/tables/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "io/tables/header.hpp"

namespace isokern::detail {
namespace {

/// A cell such as 1,005 or 1.005 tells nothing by itself.
char decimal_mark_of(const TableHead& head, int64_t first_line) {
  int lead_of_comma = 0;
  bool is_settled = false;
  bool has_comma = false;
  std::string doubt;
  for (size_t column = 0; column < head.kinds.size(); ++column) {
    bool has_hundreds = false;
    std::string place;
    char mark = 0;
    for (const TableHead::Line* row : head.rows) {
      if (row->number < first_line || !head.holds_numbers(column)) continue;
      const std::string_view cell = cell_at(row->fields, column);
      const auto by_point = number_in(cell, '.');
      const auto by_comma = number_in(cell, ',');
      lead_of_comma += by_comma.has_value() - by_point.has_value();
      is_settled |= by_comma.has_value() != by_point.has_value();
      if (!by_point || !by_comma) continue;
      has_hundreds |= by_point == by_comma && std::abs(*by_point) >= 100;
      if (by_point == by_comma || mark != 0) continue;
      mark = cell.find(',') != std::string_view::npos ? ',' : '.';
      place = fmt::format("line {}: the {} in {}", row->number, mark == ',' ? "comma" : "point",
                          detail::quoted(cell));
    }
    has_comma |= mark == ',';
    // Semicolons go with decimal commas, and commas with decimal points.
    const bool is_usual = mark != ',' || head.separator == ';';
    if (mark != 0 && doubt.empty() && (!is_usual || (has_hundreds && head.separator != ','))) doubt = place;
  }
  if (is_settled) return lead_of_comma > 0 ? ',' : '.';
  if (!doubt.empty())
    head.file.refuse(doubt + " may be a decimal mark or group thousands; give --decimal point or comma");
  return has_comma ? ',' : '.';
}

/// Such as 20240229.
bool is_packed_day(double number) {
  const auto digits = static_cast<int>(std::clamp(number, 0.0, 1e9));
  return digits > 18000000 && digits < 22000000 && digits % 100 <= 31 && digits / 100 % 100 <= 12;
}

ColumnRole role_of_numbers(const std::string& name, std::span<const double> numbers, bool is_first,
                           bool has_header) {
  const bool is_ordered = std::ranges::is_sorted(numbers) || std::ranges::is_sorted(numbers, std::greater());
  const bool is_counted = numbers.size() >= 10 && are_counted(numbers);
  const std::string_view last_word = std::string_view(name).substr(name.find_last_of(" _") + 1);
  if (is_ordered &&
      is_among(last_word, {"date", "dates", "datum", "datetime", "timestamp", "unix", "yyyymm"}))
    return ColumnRole::numbered_date;
  if (is_ordered && is_among(name, {"time", "day", "month", "year", "period"}))
    return ColumnRole::numbered_date;
  if (is_counted && std::ranges::all_of(numbers, is_packed_day)) return ColumnRole::numbered_date;

  if (is_among(name, {"day", "month"}) && are_whole(numbers) &&
      std::ranges::all_of(numbers, [](double day) { return day <= 31; }))
    return ColumnRole::label;
  if (is_ordered && is_among(name, {"index", "id", "row", "rownames", "obs", "unnamed: 0"}))
    return ColumnRole::label;
  if (has_header && name.empty() && ((is_first && (is_ordered || are_whole(numbers))) || numbers.empty()))
    return ColumnRole::label;
  if (!is_counted) return ColumnRole::variable;
  const bool has_no_gaps = numbers.back() - numbers.front() == static_cast<double>(numbers.size() - 1);
  return is_first && has_no_gaps && numbers[0] <= 1 ? ColumnRole::label : ColumnRole::counted_variable;
}

}  // namespace

TableLayout layout_of(const InputFile& file, std::span<const std::string> expected_names,
                      std::optional<char> decimal_mark) {
  const TableHead head(file);
  const TableHeader header = header_of(head, expected_names);
  TableLayout layout{
      head.separator,    decimal_mark ? *decimal_mark : decimal_mark_of(head, header.first_line),
      header.first_line, header.doubtful_line,
      header.names,      {}};
  // Named columns at the end may be empty for a while.
  layout.names.resize(std::max(head.kinds.size(), header.names.size()));
  for (size_t column = 0; column < layout.names.size(); ++column) {
    if (column < head.kinds.size() && !head.holds_numbers(column)) {
      layout.roles.push_back(head.kinds[column] == CellKind::date ? ColumnRole::date : ColumnRole::label);
    } else {
      layout.roles.push_back(role_of_numbers(folded(layout.names[column]),
                                             head.numbers_in(column, header.first_line), column == 0,
                                             !header.names.empty()));
    }
  }
  return layout;
}

}  // namespace isokern::detail
