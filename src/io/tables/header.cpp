#include "io/tables/header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/text.hpp"
#include "io/text_rows.hpp"

namespace isokern::detail {
namespace {

using Line = TableHead::Line;

std::string name_in(std::string_view field) {
  // An apostrophe keeps a spreadsheet from taking a name for a formula.
  if (field.size() > 1 && field[0] == '\'' &&
      std::string_view("=+-@").find(field[1]) != std::string_view::npos)
    field.remove_prefix(1);
  std::string name(field);
  for (size_t at = 0; (at = name.find("\"\"", at)) != std::string::npos; ++at) name.erase(at, 1);
  return name;
}

class HeaderSearch {
 public:
  HeaderSearch(const TableHead& head, std::span<const std::string> expected)
      : head_(head), expected_(expected) {}

  TableHeader run() {
    for (const Line& line : head_.lines) {
      if (is_remark(line.text)) {
        consider_remark(line);
      } else if (is_data(line, !candidates_.empty())) {
        return header_above(line);
      } else {
        consider_title(line);
      }
    }
    head_.file.refuse("has no rows of numbers");
  }

 private:
  /// NumPy writes its header as a comment.
  void consider_remark(const Line& line) {
    const std::string_view text = trimmed(trimmed(line.text).substr(1));
    Fields fields;
    split_row(head_.separator, text, fields);
    if (fields.size() == 1) split_row(0, text, fields);
    const auto is_phrase = [](std::string_view field) { return field.find(' ') != std::string_view::npos; };
    const bool is_prose = text.find(", ") != std::string_view::npos &&
                          std::ranges::any_of(fields, is_phrase) && !has_expected_names(fields);
    if (fields.size() == head_.kinds.size() && !is_prose && !number_in(fields.back(), '.'))
      last_resort_ = fields;
  }

  void consider_title(const Line& line) {
    if (std::ranges::count(line.text, '"') % 2 != 0 && line.fields.size() > 1)
      head_.file.refuse(
          fmt::format("line {}: a quote is not closed; take line breaks out of the cells", line.number));
    const Fields fields = aligned(line.fields);
    if (fields.size() >= head_.kinds.size()) last_resort_ = fields;
    if (could_name_columns(fields)) candidates_.push_back(&line);
    if (fields.size() > 1) last_title_ = &line;
  }

  /// Units and codes come below the names, and sentences above.
  int promise_of(const Line* line) const {
    return has_expected_names(line->fields) ? 2 : (line->text.find(", ") == std::string::npos ? 1 : 0);
  }

  TableHeader header_above(const Line& first) {
    TableHeader header{.first_line = first.number};
    Fields names = last_resort_;
    if (!candidates_.empty()) {
      if (head_.separator == 0) std::ranges::reverse(candidates_);
      const Line* best =
          std::ranges::max(candidates_, {}, [&](const Line* line) { return promise_of(line); });
      names = aligned(best->fields);
      if (candidates_.size() > 1) header.doubtful_line = best->number;
    }
    if (names.empty() && last_title_ != nullptr && head_.separator == ',') {
      head_.file.refuse(fmt::format(
          "line {}: names {} columns, but the rows have {} fields; decimal commas need quotes or semicolons",
          last_title_->number, last_title_->fields.size(), head_.kinds.size()));
    }
    for (const std::string_view name : names) header.names.push_back(name_in(name));
    return header;
  }

  /// R writes no name above its row names.
  Fields aligned(Fields names) const {
    const auto is_named_row = [&] {
      const Line& row = *head_.body().front();
      return !head_.holds_numbers(0) || (row.text.starts_with('"') && !row.text.ends_with('"')) ||
             (head_.body().size() > 2 && are_counted(head_.numbers_in(0, row.number)));
    };
    if (names.size() + 1 == head_.kinds.size() && is_named_row()) names.insert(names.begin(), "");
    return names;
  }

  bool could_name_columns(const Fields& names) const {
    std::set<std::string_view> seen;
    for (size_t column = 0; column < head_.kinds.size(); ++column) {
      if (column >= names.size() || (head_.holds_numbers(column) && !seen.insert(names[column]).second))
        return false;
    }
    return true;
  }

  bool has_expected_names(const Fields& fields) const {
    return !expected_.empty() && std::ranges::all_of(expected_, [&](const std::string& name) {
      return std::ranges::any_of(
          fields, [&](std::string_view field) { return folded(name_in(field)) == folded(name); });
    });
  }

  /// A damaged row of numbers is no title or header, or it would go missing unnoticed.
  bool is_data(const Line& line, bool is_named) const {
    if (has_expected_names(line.fields)) return false;
    std::map<CellKind, int> counts;
    int fractions = 0;
    for (size_t column = 0; column < line.fields.size(); ++column) {
      const CellKind kind = kind_of_cell(line.fields[column]);
      if (column < head_.kinds.size() && !head_.holds_numbers(column)) {
        if (head_.kinds[column] == CellKind::date && kind == CellKind::date && is_named) return true;
        if (head_.kinds[column] == CellKind::date && kind != CellKind::date && !is_named) return false;
        continue;
      }
      if (!line.fields[column].empty()) ++counts[kind];
      fractions += kind == CellKind::number && !parse_integer(line.fields[column]);
    }
    const int words = counts[CellKind::word] + counts[CellKind::date];
    const int numbers = counts[CellKind::number] + counts[CellKind::missing];
    if (is_named) return numbers > 0;
    if (words > 0) return fractions > 0 && line.fields.size() == head_.kinds.size() && numbers >= words;
    // A year alone is a title.
    if (line.fields.size() == 1 && head_.kinds.size() > 1 && parse_integer(trimmed(line.text))) return false;
    return numbers > 0 && !is_numbered_header(line);
  }

  /// Whether whole numbers above columns of fractions are the columns' names.
  bool is_numbered_header(const Line& line) const {
    if (!could_name_columns(line.fields) || &line == head_.rows.back()) return false;
    std::vector<int64_t> names;
    bool fits_below = false;
    for (size_t column = line.fields[0].empty() ? 1 : 0; column < head_.kinds.size(); ++column) {
      if (!head_.holds_numbers(column)) continue;
      const auto name = parse_integer(line.fields[column]);
      const std::vector<double> values = head_.numbers_in(column, line.number + 1);
      if (!name || are_whole(values)) return false;
      const auto [low, high] = std::ranges::minmax(values);
      const double margin = high - low + std::abs(high) / 2;
      fits_below |= static_cast<double>(*name) >= low - margin && static_cast<double>(*name) <= high + margin;
      names.push_back(*name);
    }
    if (names.empty()) return false;
    const bool counts_up =
        (names[0] == 0 || names[0] == 1) &&
        std::ranges::adjacent_find(names, [](int64_t a, int64_t b) { return b - 1 != a; }) == names.end();
    const bool is_quoted = line.text.starts_with('"') && !head_.rows.back()->text.ends_with('"');
    if (is_quoted || line.fields[0].empty() || (counts_up && names.size() > 2)) return true;
    if (fits_below && !counts_up) return false;
    head_.file.refuse(
        fmt::format("line {}: these may be numbers or the columns' names; put names in quotes, or write "
                    "numbers with a decimal point",
                    line.number));
  }

  const TableHead& head_;
  std::span<const std::string> expected_;
  std::vector<const Line*> candidates_;
  const Line* last_title_ = nullptr;
  Fields last_resort_;  // A comment, or names that repeat.
};

}  // namespace

TableHeader header_of(const TableHead& head, std::span<const std::string> expected) {
  return HeaderSearch(head, expected).run();
}

}  // namespace isokern::detail
