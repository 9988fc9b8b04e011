#include "io/tables/text_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "io/tables/money.hpp"

namespace isokern::detail {
namespace {

using Line = TableHead::Line;

/// Whether two whole numbers would hardly be written so, as -0,5 and 1,05 and 1,5e-3 are.
bool shows_decimal_comma(const Line* row) {
  const std::string_view after = cell_at(row->fields, 1);
  return !after.empty() && is_digit(after[0]) &&
         (row->fields[0] == "-0" || (after.size() > 1 && after[0] == '0') ||
          after.find_first_of("eE") != std::string_view::npos);
}

}  // namespace

TextTable::TextTable(const InputFile& file, TableHints hints)
    : head(file, std::move(hints)), header(header_of(head)) {
  if (head.separator == ',' && head.hints.least_columns == 1) settle_lone_commas();
  if (head.separator == '\t' && header.names.size() < head.width() && is_padded_with_tabs())
    use_separator(kAnySeparator);
}

void TextTable::use_separator(char separator) {
  head.use_separator(separator);
  header = header_of(head);
}

/// Lines such as 512,498 hold one number each, or two.
void TextTable::settle_lone_commas() {
  const auto is_one_number = [](const Line* row) {
    const std::string_view text = trimmed(row->text);
    return !text.starts_with(',') && text.find(", ") == std::string_view::npos && number_in(text, ',');
  };
  const auto titles =
      std::ranges::count_if(head.rows, [&](const Line* row) { return row->number <= header.last_line(); });
  const auto data = std::span(head.rows).subspan(titles);
  // One pair such as 3,-4 shows that the commas separate.
  const auto is_pair = [&](const Line* row) {
    return row->fields.size() > 1 && !is_one_number(row) &&
           std::ranges::all_of(row->fields,
                               [](std::string_view field) { return number_in(field, '.').has_value(); });
  };
  if (head.width() != 2 || std::ranges::none_of(data, is_one_number) || std::ranges::any_of(data, is_pair))
    return;
  const auto is_below_one = [](const Line* row) { return row->fields.size() < 2 || row->fields[0] == "0"; };
  const bool are_decimal = std::ranges::any_of(data, shows_decimal_comma) ||
                           (data.size() > 1 && std::ranges::all_of(data, is_below_one));
  if (header.names.size() == 2 && header.names_line->text.find(',') != std::string::npos &&
      !is_sentence(header.names_line->text, header.names))
    return;
  use_separator(kAnySeparator);
  has_lone_commas_ = true;
  if (are_decimal || header.names.size() == 1) return;
  head.refuse(
      data[0]->number,
      fmt::format("{} has commas that may be decimal commas or separators; put one name above the numbers "
                  "for decimal commas, or two for two columns",
                  detail::quoted(data[0]->text)));
}

/// Whether runs of tabs only line the columns up.
bool TextTable::is_padded_with_tabs() const {
  Fields loose;
  split_line(kAnySeparator, head.body[0]->text, head.hints.least_columns, loose);
  const auto is_alike = [&](const Line* row) {
    return std::ssize(row->fields) - std::ranges::count(row->fields, "") == std::ssize(loose);
  };
  return (head.body.size() > 1 || head.hints.least_columns > 2) && head.width() > loose.size() &&
         std::ranges::all_of(head.body, is_alike);
}

/// A cell such as 1,005 or 1.005 tells nothing by itself.
char TextTable::decimal_mark(std::string_view remedy) const {
  struct Clues {
    bool has_hundreds = false;
    char mark = 0;
    int64_t line = 0;
    std::string cell;
  };
  std::vector<Clues> columns(head.width());
  char settled = 0;
  TableRows rows(*this);
  rows.visit_all([&](const Fields& fields) {
    for (size_t column = 0; column < std::min(fields.size(), columns.size()) && settled == 0; ++column) {
      const std::optional<Money> money = money_in(fields[column]);
      const std::string_view cell = money ? money->amount : fields[column];
      Clues& clues = columns[column];
      // Three digits after the mark of a sum of money are as likely to be thousands.
      clues.has_hundreds |= money.has_value();
      if (const auto whole = parse_number<int16_t>(cell)) clues.has_hundreds |= std::abs(*whole) >= 100;
      if (!head.holds_numbers(column) || cell.find_first_of(".,") == std::string_view::npos) continue;
      const auto by_point = number_in(cell, '.');
      const auto by_comma = number_in(cell, ',');
      if (by_point.has_value() != by_comma.has_value()) settled = by_point ? '.' : ',';
      if (by_point && by_comma && clues.mark == 0)
        clues = {clues.has_hundreds, cell[cell.find_first_of(".,")], rows.line(), std::string(cell)};
    }
    return settled == 0;
  });
  if (settled != 0) return settled;
  for (const Clues& clues : columns) {
    // Semicolons go with decimal commas, and commas with decimal points.
    const bool is_usual = clues.mark != ',' || head.separator == ';' || has_lone_commas_;
    if (clues.mark == 0 || (is_usual && (!clues.has_hundreds || head.separator == ','))) continue;
    head.refuse(clues.line,
                fmt::format("the {} in {} may be a decimal mark or group thousands; {}",
                            clues.mark == ',' ? "comma" : "point", detail::quoted(clues.cell), remedy));
  }
  return std::ranges::count(columns, ',', &Clues::mark) > 0 ? ',' : '.';
}

std::string TextTable::label(size_t column) const {
  const bool is_title = head.separator == kAnySeparator && header.names.size() != head.width();
  if (is_title || column >= header.names.size() || header.names[column].empty())
    return fmt::format("column {}", column + 1);
  return "column " + detail::quoted(header.names[column]);
}

TableRows::TableRows(const TextTable& table) : table_(&table), lines_(table.head.file) {
  while (lines_.visit_some([&](std::string_view) { return lines_.number() <= table.header.last_line(); })) {
  }
}

bool TableRows::visit_some(FunctionRef<bool(const Fields&)> visit) {
  return lines_.visit_some([&](std::string_view line) {
    if (!is_row(line)) return true;
    if (!visit(fields_)) return false;
    gap_ = {};
    return true;
  });
}

void TableRows::visit_all(FunctionRef<bool(const Fields&)> visit) {
  while (visit_some(visit)) {
  }
}

bool TableRows::is_row(std::string_view line) {
  const TableHead& head = table_->head;
  if (is_comment(line)) return false;
  text_ = head.hints.strip != nullptr ? head.hints.strip(line) : line;
  head.split(text_, fields_);
  if (fields_.empty()) {
    if (text_.size() < line.size()) return false;
    if (gap_.first_blank_line == 0 && line.empty()) gap_.first_blank_line = lines_.number();
    if (gap_.first_line_of_cells == 0 && line.find_first_not_of(' ') != std::string_view::npos &&
        (head.separator == '\t' || !trimmed(line).empty()))
      gap_.first_line_of_cells = lines_.number();
    return false;
  }
  if (fields_.size() != head.width()) {
    const size_t width =
        std::max(head.width(), head.separator != kAnySeparator ? table_->header.names.size() : 0);
    if (fields_.size() > width && is_comment(fields_[width])) fields_.resize(width);
    if (fields_.size() != width && is_prose()) {
      if (footer_line_ == 0) footer_line_ = lines_.number();
      return false;
    }
  }
  if (footer_line_ != 0) head.refuse(footer_line_, "text stands between the rows of numbers");
  return true;
}

/// Such as a line that names the source.
bool TableRows::is_prose() const {
  const std::string_view first = fields_[0];
  if (first.empty() || is_digit(first[0])) return false;
  const CellKind kind = kind_of_cell(first);
  if (fields_.size() == 1) {
    const bool is_sentence = first.find(' ') != std::string_view::npos && first.size() > 24;
    return kind == CellKind::word || (is_sentence && kind != CellKind::missing);
  }
  const auto words = std::ranges::count(fields_, CellKind::word, kind_of_cell);
  const auto years =
      std::ranges::count_if(fields_, [](std::string_view field) { return parse_integer(field).has_value(); });
  if (table_->head.separator != kAnySeparator) return words == std::ssize(fields_);
  return kind == CellKind::word && words + years == std::ssize(fields_) && words > years;
}

void TableRows::expect_width(size_t width) const {
  const char separator = table_->head.separator;
  if (fields_.size() > width)
    refuse(fmt::format("has {} fields, but the table has {} columns", fields_.size(), width));
  if (fields_.size() < width &&
      (separator == kAnySeparator || static_cast<size_t>(std::ranges::count(text_, separator)) + 1 < width))
    refuse(fmt::format("has only {} of the table's {} columns", fields_.size(), width));
}

std::optional<double> TableRows::number_at(size_t column, char decimal_mark) const {
  const std::string_view cell = cell_at(fields_, column);
  // Among a filter's taps, $10 may well be hexadecimal.
  if (!table_->head.hints.is_data_frame && money_in(cell))
    refuse(column, fmt::format("{} is not a number", detail::quoted(cell)));
  if (const auto number = number_in(cell, decimal_mark)) return number;
  const CellKind kind = kind_of_cell(cell);
  if (kind == CellKind::missing) return {};
  refuse(column, fmt::format("{} {}", detail::quoted(cell),
                             kind == CellKind::number ? "has another decimal mark than the other numbers"
                                                      : "is not a number"));
}

void TableRows::refuse(size_t column, std::string_view problem) const {
  table_->head.file.refuse(fmt::format("line {}, {}: {}", line(), table_->label(column), problem));
}

}  // namespace isokern::detail
