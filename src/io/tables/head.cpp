#include "io/tables/head.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.hpp"
#include "io/tables/decimal.hpp"

namespace isokern::detail {
namespace {

using Line = TableHead::Line;

std::vector<Line> first_lines(const InputFile& file, const TableHints& hints) {
  constexpr size_t kSampleLines = 256;
  std::vector<Line> sample;
  TextLines lines(file);
  size_t rows = 0;
  while (lines.visit_some([&](std::string_view line) {
    if (hints.strip != nullptr && !is_comment(line)) line = hints.strip(line);
    if (line.find_first_not_of(" \t,;\"") == std::string_view::npos) return true;
    // Of a long run of comments the last matters most, as it can be a header.
    if (sample.size() > 2 * kSampleLines && is_comment(line) && is_comment(sample.back().text))
      sample.pop_back();
    sample.push_back({lines.number(), std::string(line)});
    return is_comment(line) || ++rows < kSampleLines;
  })) {
  }
  return sample;
}

/// Whether more words start with a digit than with a letter, whatever separates them.
bool is_mostly_numbers(const Line* row) {
  int lead = 0;
  bool is_in_word = false;
  for (const char c : row->text) {
    if (std::string_view(" \t,;|").find(c) != std::string_view::npos) is_in_word = false;
    if (is_in_word || (!is_digit(c) && static_cast<unsigned char>(c) < 'A')) continue;
    is_in_word = c != '|';
    if (is_in_word) lead += is_digit(c) ? 1 : -1;
  }
  return lead > 0;
}

std::span<const Line* const> body_of(std::span<const Line* const> rows) {
  const std::span<const Line* const> later(std::ranges::find_if(rows, is_mostly_numbers), rows.end());
  return later.empty() ? rows.subspan(rows.size() / 2) : later.subspan((later.size() - 1) / 2);
}

size_t count_outside_quotes(std::string_view line, char separator) {
  bool in_quotes = false;
  return std::ranges::count_if(line, [&](char c) { return !(in_quotes ^= c == '"') && c == separator; });
}

/// Between blanks, commas are decimal commas.
bool is_spaced(std::string_view line) {
  Fields fields;
  split_line(' ', line, 0, fields);
  std::erase(fields, "");
  return fields.size() > 1 && !fields[0].ends_with(',') &&
         std::all_of(fields.begin() + 1, fields.end(),
                     [](std::string_view field) { return field.back() != ',' && number_in(field, ','); });
}

char separator_in(std::span<const Line* const> body, size_t least_columns) {
  const auto mostly = [&](const auto& test) {
    return 2 * std::ranges::count_if(body, [&](const Line* row) { return test(trimmed(row->text)); }) >
           std::ssize(body);
  };
  const size_t least = std::max<size_t>(least_columns - 1, 1);
  for (const char separator : {';', '\t', '|', ','}) {
    if (mostly([&](std::string_view line) { return count_outside_quotes(line, separator) >= least; }))
      return separator == ',' && mostly(is_spaced) ? kAnySeparator : separator;
  }
  return kAnySeparator;
}

/// The commonest number of fields, and then any column that has its separators but is mostly empty.
size_t width_of(const TableHead& head) {
  std::map<size_t, int, std::greater<>> widths;
  size_t room = SIZE_MAX;
  for (const Line* row : head.body) {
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
  for (const Line* row : head.body) ++counts[kind_of_cell(cell_at(row->fields, column))];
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

TableHead::TableHead(const InputFile& input, TableHints given)
    : file(input), hints(std::move(given)), lines(first_lines(input, hints)) {
  for (const Line& line : lines) {
    if (!is_comment(line.text)) rows.push_back(&line);
  }
  if (rows.empty()) return;
  body = body_of(rows);
  use_separator(separator_in(body, hints.least_columns));
}

void TableHead::use_separator(char chosen) {
  separator = chosen;
  for (Line& line : lines) {
    if (!is_comment(line.text)) split(line.text, line.fields);
  }
  kinds.clear();
  for (size_t column = 0, count = width_of(*this); column < count; ++column)
    kinds.push_back(kind_of_column(*this, column));
}

void TableHead::split(std::string_view line, Fields& fields) const {
  split_line(separator, line, hints.least_columns, fields);
  if (separator == kAnySeparator || fields.size() != 1 || line.find(separator) != std::string_view::npos)
    return;
  // A row of numbers may have other separators than the rest, whereas a title stays in one piece.
  Fields loose;
  split_line(kAnySeparator, line, hints.least_columns, loose);
  if (std::ranges::all_of(loose, [](std::string_view field) { return Decimal::parse(field).has_value(); }))
    fields = loose;
}

std::vector<double> TableHead::numbers_in(size_t column, int64_t first_line) const {
  std::vector<double> numbers;
  for (const Line* row : rows) {
    const auto number = number_under_either_mark(cell_at(row->fields, column));
    if (number && row->number >= first_line) numbers.push_back(*number);
  }
  return numbers;
}

void TableHead::refuse(int64_t line, std::string_view problem) const {
  file.refuse(fmt::format("line {}: {}", line, problem));
}

bool are_whole(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return number == std::floor(number); });
}

bool are_counted(std::span<const double> numbers) {
  return are_whole(numbers) && (std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end() ||
                                std::ranges::adjacent_find(numbers, std::less_equal()) == numbers.end());
}

}  // namespace isokern::detail
