#include "io/events/text_times.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "io/events/table.hpp"
#include "io/tables/decimal.hpp"

namespace isokern::detail {
namespace {

/// From the column's name, or from a row of units below it.
std::optional<int> unit_in_header(const TextTable& table, size_t column, std::string_view name) {
  const std::vector<std::string> words = words_in(name);
  if (words.empty()) return {};
  std::optional<int> unit = unit_called(words.back());
  const TableHead::Line* names = table.header.names_line;
  if (names == nullptr) return unit;
  if (is_among(words.back(), {"min", "minutes", "h", "hours", "days", "ticks"}))
    table.head.refuse(names->number, fmt::format("{} is not in s, ms, us or ns", detail::quoted(name)));
  for (const TableHead::Line* line : table.header.lines) {
    const std::vector<std::string> below = words_in(cell_at(line->fields, column));
    if (line <= names || below.empty()) continue;
    if (unit_called(below.back())) {
      unit = unit_called(below.back());
    } else if (role_of(words[0]) == kT && !names->fields.empty()) {
      table.head.refuse(line->number, fmt::format("t {} is no number, and none of s, ms, us and ns",
                                                  detail::quoted(line->fields[column])));
    }
  }
  return unit;
}

/// A title such as "times in ms" may be about anything, so it cannot give the unit; but it can belie a guess.
void expect_no_other_unit(const TextTable& table, int guess) {
  for (const TableHead::Line* line : table.header.lines) {
    const std::vector<std::string> words = words_in(line->text);
    bool is_about_time = false;
    for (size_t k = 1; k < words.size(); ++k) {
      const std::string& before = words[k - 1];
      const bool names_time =
          role_of(before) == kT || is_among(before, {"times", "timestamps", "unit", "units"});
      is_about_time |= names_time;
      const bool has_value = k + 1 < words.size() && is_digit(words[k + 1][0]);
      if (is_about_time && (names_time || before == "in") && !has_value && words[k] != "second" &&
          unit_called(words[k]).value_or(guess) != guess)
        table.head.refuse(line->number, fmt::format("the times may be in {}; {}", words[k], kGiveTimeUnit));
    }
  }
}

/// Spreadsheets that write semicolons group digits with points.
bool may_be_thousands(std::string_view number, char separator) {
  if (number.size() < 5 || number.size() > 7 || number[0] < '1' || number[0] > '9') return false;
  const char mark = number[number.size() - 4];
  return mark == ',' || (mark == '.' && separator == ';');
}

bool are_all_integers(const TextTable& table, size_t column) {
  bool are_integers = true;
  std::optional<std::pair<int64_t, std::string>> grouped;
  TableRows rows(table);
  rows.visit_all([&](const Fields& fields) {
    const std::string_view time =
        fields.size() >= table.head.hints.least_columns ? cell_at(fields, column) : "";
    if (std::ranges::all_of(time, is_digit)) return true;
    if (!may_be_thousands(time, table.head.separator))
      return are_integers = time.find_first_of(".,eE") == std::string_view::npos;
    if (!grouped) grouped.emplace(rows.line(), time);
    return true;
  });
  if (are_integers && grouped) {
    table.head.refuse(
        grouped->first,
        fmt::format("t {} may be seconds or thousands; {} if it has decimals, or else save plain digits",
                    detail::quoted(grouped->second), kGiveTimeUnit));
  }
  return are_integers;
}

}  // namespace

std::vector<std::string> without_units(std::span<const std::string> names) {
  std::vector<std::string> bare;
  for (const std::string& name : names) {
    std::vector<std::string> words = words_in(name);
    if (words.size() == 1 && (words[0].starts_with("x@") || words[0].starts_with("y@"))) words[0].resize(1);
    const bool has_unit =
        words.size() == 2 && (unit_called(words[1]) || is_among(words[1], {"px", "pixel", "pixels"}));
    bare.push_back(words.size() == 1 || has_unit ? words[0] : folded(name));
  }
  return bare;
}

TextTimes::TextTimes(const TextTable& table, size_t column, std::string_view name, std::optional<int> given,
                     std::optional<bool> are_integers)
    : column_(column),
      known_(given ? given : unit_in_header(table, column, name)),
      are_integers_(!known_ && (are_integers ? *are_integers : are_all_integers(table, column))) {
  if (!known_) expect_no_other_unit(table, guessed_time_unit(are_integers_));
}

int64_t TextTimes::read(const TableRows& rows, const Fields& fields) const {
  const std::string_view cell = cell_at(fields, column_);
  const auto number = Decimal::parse(cell);
  const auto time = number ? number->scaled(known_.value_or(guessed_time_unit(are_integers_))) : std::nullopt;
  if (!time)
    rows.refuse(fmt::format("t {} {}", detail::quoted(cell), number ? fault_of(kT, {}) : "is no number"));
  return *time;
}

}  // namespace isokern::detail
