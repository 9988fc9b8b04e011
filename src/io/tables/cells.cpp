#include "io/tables/cells.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "core/text.hpp"
#include "io/tables/dates.hpp"
#include "io/tables/money.hpp"

namespace isokern::detail {
namespace {

bool skip(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

bool is_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 13> kMarkers = {"",     "na",   "n/a", "n.a.", "nd", "nan", "-nan",
                                                         "null", "none", "-",   "--",   ".",  "<na>"};
  return is_spreadsheet_error(cell) || std::ranges::count(kMarkers, folded(cell)) > 0;
}

/// Such as O.5, (1+2j) or full-width digits.
bool is_mistyped(std::string_view cell) {
  if (cell.size() < 3) return false;
  const bool is_full_width = cell >= "\uFF0B" && cell < "\uFF1A";
  return is_full_width || (cell[1] == '.' && !is_digit(cell[0]) && is_digit(cell[2])) ||
         (cell[0] == '(' && (is_digit(cell[1]) || cell[1] == '-') && cell.ends_with(')'));
}

std::optional<double> bare_number_in(std::string_view cell, char mark) {
  if (mark == '.') {
    if (const auto plain = parse_number<double>(cell)) return std::isnan(*plain) ? std::nullopt : plain;
  }
  std::string plain = skip(cell, "-") || skip(cell, "\u2212") ? "-" : "";
  if (plain.empty()) skip(cell, "+");
  const std::string_view lead = take_run(cell, kDigits);
  plain += lead;
  const std::array<std::string_view, 6> groupers = {
      mark == '.' ? "," : ".", "'", "\u2019", " ", "\u00A0", "\u202F"};
  while (!lead.empty() && lead.size() <= 3 && lead[0] != '0' &&
         std::ranges::any_of(groupers, [&](std::string_view grouper) { return skip(cell, grouper); })) {
    const std::string_view group = take_run(cell, kDigits);
    if (group.size() != 3) return {};
    plain += group;
  }
  if (skip(cell, {&mark, 1})) (plain += '.') += take_run(cell, kDigits);
  if (cell.starts_with('e') || cell.starts_with('E')) return parse_number<double>(plain += cell);
  if (trimmed(cell) == "%") return parse_number<double>(plain += "e-2");
  return cell.empty() ? parse_number<double>(plain) : std::nullopt;
}

}  // namespace

std::string_view take_run(std::string_view& text, std::string_view characters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(run.size());
  return run;
}

std::optional<double> number_in(std::string_view cell, char mark) {
  if (const auto bare = bare_number_in(cell, mark)) return bare;
  const std::optional<Money> money = money_in(cell);
  if (!money) return {};
  const std::optional<double> amount = bare_number_in(money->amount, mark);
  return amount && money->is_negative ? -*amount : amount;
}

std::optional<double> number_under_either_mark(std::string_view cell) {
  const auto by_point = number_in(cell, '.');
  return by_point ? by_point : number_in(cell, ',');
}

CellKind kind_of_cell(std::string_view cell) {
  if (is_missing(cell)) return CellKind::missing;
  if (number_under_either_mark(cell)) return CellKind::number;
  if (is_mistyped(cell)) return CellKind::garbled;
  const size_t digit = cell.find_first_of(kDigits);
  if (digit == std::string_view::npos) return CellKind::word;
  if (cell.find_first_of("$%") == std::string_view::npos && std::ranges::count(cell, '.') != 1 &&
      is_date(cell))
    return CellKind::date;
  if (cell.find(':') != std::string_view::npos && is_date(cell)) return CellKind::date;
  // Such as $12k or 3.5 kg, which must not pass for a label.
  const size_t point = cell.find_first_of(".,", digit);
  const bool has_fraction = point < cell.size() - 1 && is_digit(cell[point - 1]) && is_digit(cell[point + 1]);
  const size_t end = cell.find_first_not_of(kDigits, digit);
  const bool has_unit = digit == 0 && cell.find_first_of(kDigits, end) == std::string_view::npos;
  const bool has_currency = cell.starts_with('$') || cell.starts_with("\u20AC") || cell.starts_with("\u00A3");
  if (has_fraction || has_unit || has_currency) return CellKind::garbled;
  return is_date(cell) ? CellKind::date : CellKind::word;
}

bool is_spreadsheet_error(std::string_view cell) {
  if (cell.size() < 3 || cell[0] != '#') return false;
  return cell.find_first_not_of('#') == std::string_view::npos || cell.starts_with("#N/") || cell == "#NV" ||
         ((cell.back() == '!' || cell.back() == '?') && cell.find(' ') == std::string_view::npos);
}

}  // namespace isokern::detail
