#include "io/tables/levels.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "core/text.hpp"

namespace isokern::detail {
namespace {

using Level = std::vector<std::string>;
using Levels = std::array<Level, 2>;

bool names_level(std::string_view cell) {
  return is_among(folded(cell), {"price", "ticker", "attributes", "symbols"});
}

/// The cells of two rows, without the levels' own names. Empty unless only both together tell the columns
/// apart.
Levels levels_in(const TableHead& head, const TableHead::Line& upper, const TableHead::Line& lower) {
  Levels levels = {names_in(head.separator, upper.text), names_in(head.separator, lower.text)};
  const size_t width = std::max(levels[0].size(), levels[1].size());
  if (width < head.width() || levels[0].empty() || levels[1].empty()) return {};
  for (Level& level : levels) level.resize(width);
  for (size_t column = 0; column < width; ++column) {
    if (head.holds_numbers(column) && !(column == 0 && names_level(levels[0][0]))) continue;
    // Dates and labels belong to no ticker, and have one name at most.
    for (Level& level : levels) {
      if (names_level(level[column])) level[column].clear();
    }
    if (!levels[0][column].empty()) levels[1][column].clear();
  }
  std::array<std::set<std::string_view>, 2> seen;
  std::set<std::array<std::string_view, 2>> pairs;
  for (size_t column = 0; column < width; ++column) {
    if (!head.holds_numbers(column) || levels[1][column].empty()) continue;
    // A spreadsheet merges equal cells of the upper row.
    if (column > 0 && levels[0][column].empty() && !pairs.empty()) levels[0][column] = levels[0][column - 1];
    if (levels[0][column].empty()) continue;
    if (!pairs.insert({levels[0][column], levels[1][column]}).second) return {};
    seen[0].insert(levels[0][column]);
    seen[1].insert(levels[1][column]);
  }
  return seen[0].size() < pairs.size() && seen[1].size() < pairs.size() ? levels : Levels();
}

/// The name of the closing price that every ticker has, adjusted if that is there.
std::string closing_field(const Level& fields, const Level& tickers) {
  for (const std::string_view wanted : {"adj close", "close"}) {
    std::set<std::string_view> all;
    std::set<std::string_view> closed;
    std::string name;
    for (size_t column = 0; column < fields.size(); ++column) {
      if (fields[column].empty() || tickers[column].empty()) continue;
      all.insert(tickers[column]);
      if (folded(fields[column]) != wanted) continue;
      closed.insert(tickers[column]);
      name = fields[column];
    }
    if (closed == all) return name;
  }
  return {};
}

void name_by_levels(Levels levels, TableHeader& header) {
  if (!closing_field(levels[0], levels[1]).empty()) std::swap(levels[0], levels[1]);
  const auto& [tickers, fields] = levels;
  header.closing_field = closing_field(fields, tickers);
  header.has_rivals = false;
  header.names.clear();
  for (size_t column = 0; column < fields.size(); ++column) {
    const bool has_both = !tickers[column].empty() && !fields[column].empty();
    header.fields.push_back(has_both ? fields[column] : "");
    header.long_names.push_back(tickers[column] + (has_both ? " " : "") + fields[column]);
    header.names.push_back(has_both && fields[column] == header.closing_field ? tickers[column]
                                                                              : header.long_names.back());
  }
}

}  // namespace

void join_levels(const TableHead& head, TableHeader& header) {
  if (head.separator == kAnySeparator) return;
  std::vector<const TableHead::Line*> rows = header.lines;
  std::erase_if(rows, [](const TableHead::Line* line) { return line->fields.empty(); });
  for (size_t lower = rows.size(); lower-- > 1;) {
    const Levels levels = levels_in(head, *rows[lower - 1], *rows[lower]);
    if (levels[0].empty()) continue;
    name_by_levels(levels, header);
    header.names_line = rows[lower];
    break;
  }
  if (rows.size() > 2 && !header.names.empty() && rows.back() != header.names_line &&
      is_among(folded(rows.back()->fields[0]), {"date", "datetime"}))
    header.names[0] = rows.back()->fields[0];
}

}  // namespace isokern::detail
