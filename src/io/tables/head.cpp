#include "io/tables/head.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.hpp"
#include "io/text_rows.hpp"

namespace isokern::detail {
namespace {

constexpr size_t kSampleLines = 256;

using Line = TableHead::Line;

std::vector<Line> first_lines(const InputFile& file) {
  std::vector<Line> sample;
  TextLines lines(file);
  size_t rows = 0;
  while (lines.visit_some([&](std::string_view line) {
    if (line.find_first_not_of(" \t,;\"") == std::string_view::npos) return true;
    // Of a run of comments only the last can be a header.
    if (is_remark(line) && !sample.empty() && is_remark(sample.back().text)) sample.pop_back();
    sample.push_back({lines.number(), std::string(line)});
    return is_remark(line) || ++rows < kSampleLines;
  })) {
  }
  return sample;
}

bool has_outside_quotes(std::string_view line, char separator) {
  bool in_quotes = false;
  return std::ranges::any_of(line, [&](char c) { return !(in_quotes ^= c == '"') && c == separator; });
}

/// Of lines that are all data.
char separator_in(std::span<const Line* const> rows) {
  const auto mostly = [&](const auto& test) {
    return 2 * std::ranges::count_if(rows, [&](const Line* row) { return test(trimmed(row->text)); }) >
           std::ssize(rows);
  };
  // Between blanks, commas are decimal commas.
  const auto is_spaced = [](std::string_view line) {
    if (!has_outside_quotes(line, ' ')) return false;
    Fields fields;
    split_by(' ', line, 0, fields);
    std::erase(fields, "");
    return fields.size() > 1 &&
           std::all_of(fields.begin() + 1, fields.end(),
                       [](std::string_view field) { return field.back() != ',' && number_in(field, ','); }) &&
           !fields[0].ends_with(',');
  };
  for (const char separator : {';', '\t', '|', ','}) {
    if (mostly([&](std::string_view line) { return has_outside_quotes(line, separator); }))
      return separator == ',' && mostly(is_spaced) ? '\0' : separator;
  }
  return 0;
}

/// The commonest number of fields, and then any column that has its separators but is mostly empty.
size_t width_of(const TableHead& head) {
  std::map<size_t, int, std::greater<>> widths;
  size_t room = SIZE_MAX;
  for (const Line* row : head.body()) {
    ++widths[row->fields.size()];
    room = std::min<size_t>(room, std::ranges::count(row->text, head.separator) + 1);
  }
  size_t width = std::ranges::max_element(widths, {}, [](const auto& each) { return each.second; })->first;
  for (const Line* row : head.rows) {
    if (row->fields.size() > width && row->fields.size() <= room &&
        kind_of_cell(row->fields.back()) == CellKind::number)
      width = row->fields.size();
  }
  return width;
}

/// Numbers among words are a damaged variable, whose reading will name the fault.
CellKind kind_of_column(const TableHead& head, size_t column) {
  std::map<CellKind, size_t> counts;
  for (const Line* row : head.body()) ++counts[kind_of_cell(cell_at(row->fields, column))];
  const auto has_number = [&](const Line* row) {
    return kind_of_cell(cell_at(row->fields, column)) == CellKind::number;
  };
  if (4 * (counts[CellKind::number] + counts[CellKind::garbled]) >=
      counts[CellKind::date] + counts[CellKind::word])
    return CellKind::number;
  if (counts[CellKind::date] > counts[CellKind::word]) return CellKind::date;
  return 8 * std::ranges::count_if(head.rows, has_number) > std::ssize(head.rows) + 8 ? CellKind::number
                                                                                      : CellKind::word;
}

}  // namespace

bool is_remark(std::string_view line) {
  line = trimmed(line);
  const size_t end = line.find_first_of(",;\t|");
  return !line.starts_with('"') && is_comment(line) &&
         (end == std::string_view::npos || !is_spreadsheet_error(line.substr(0, end)));
}

void split_row(char separator, std::string_view line, Fields& fields) {
  fields.clear();
  if (is_remark(line)) return;
  if (separator == 0) return split_fields(line, 1, fields);
  if (line.find(separator) != std::string_view::npos) return split_by(separator, line, 1, fields);
  if (!trimmed(line).empty()) fields.push_back(trimmed(line));
}

TableHead::TableHead(const InputFile& input) : file(input), lines(first_lines(input)) {
  for (const Line& line : lines) {
    if (!is_remark(line.text)) rows.push_back(&line);
  }
  if (rows.empty()) file.refuse("holds no table");
  separator = separator_in(body());
  for (Line& line : lines) split_row(separator, line.text, line.fields);
  for (size_t column = 0, width = width_of(*this); column < width; ++column)
    kinds.push_back(kind_of_column(*this, column));
  if (std::ranges::count(kinds, CellKind::number) == 0) file.refuse("has no rows of numbers");
}

std::vector<double> TableHead::numbers_in(size_t column, int64_t first_line) const {
  std::vector<double> numbers;
  for (const Line* row : rows) {
    auto number = number_in(cell_at(row->fields, column), '.');
    if (!number) number = number_in(cell_at(row->fields, column), ',');
    if (number && row->number >= first_line) numbers.push_back(*number);
  }
  return numbers;
}

bool are_whole(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return number == std::floor(number); });
}

bool are_counted(std::span<const double> numbers) {
  return are_whole(numbers) && (std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end() ||
                                std::ranges::adjacent_find(numbers, std::less_equal()) == numbers.end());
}

}  // namespace isokern::detail
