#include "io/events/text_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <utility>

#include "core/sensor.hpp"
#include "core/text.hpp"

namespace isokern::detail {
namespace {

std::optional<ColumnOrder> columns_named(std::span<const std::string> names) {
  return find_columns(without_units(names));
}

/// A row `W H`, or a comment such as "%geometry:W,H".
std::optional<std::array<int64_t, 2>> size_in(const TableHead::Line& line) {
  static const std::regex geometry(R"(geometry\s?:?\s?(\d{1,9})\s?[,;x\t ]\s?(\d{1,9}))");
  std::vector<std::string> sides = loose_names_in(line.text);
  const std::string lower = folded(line.text);
  if (std::smatch match; line.fields.empty() && std::regex_search(lower, match, geometry))
    sides = {match.str(1), match.str(2)};
  if (sides.size() != 2 || !parse_integer(sides[0]) || !parse_integer(sides[1])) return {};
  return {{parse_integer(sides[0]).value_or(0), parse_integer(sides[1]).value_or(0)}};
}

/// faery calls its columns x@640 and y@480.
std::string_view side_in(std::string_view name) {
  const size_t sign = name.find('@');
  return sign == std::string_view::npos ? "" : name.substr(sign + 1);
}

void note_sensor(const TextTable& table, EventFile& recording) {
  for (const TableHead::Line* line : table.header.lines) {
    const auto size = size_in(*line);
    if (!size) continue;
    const auto [width, height] = *size;
    if (!is_valid_sensor(width, height)) {
      table.head.refuse(line->number, fmt::format("the sensor size {}x{} must have sides from 1 to {}", width,
                                                  height, kLongestSensorSide));
    }
    recording.sensor = checked_sensor(width, height);
  }
}

TextLayout::Names event_names(const TextTable& table) {
  if (columns_named(table.header.names))
    return {table.header.names, !table.header.names_line->fields.empty()};
  // Names may stop short of the columns, and people write "# columns: x y t p".
  TextLayout::Names found;
  for (const TableHead::Line* line : table.header.lines) {
    const bool is_remark = line->fields.empty();
    const size_t start = is_remark ? line->text.find_first_not_of("#% ", line->text.find(':') + 1) : 0;
    const auto names =
        loose_names_in(std::string_view(line->text).substr(std::min(start, line->text.size())));
    if (const auto columns = columns_named(names); columns && (!is_remark || std::ranges::max(*columns) == 3))
      found = {names, !is_remark};
  }
  return found;
}

/// A line of as many words as there are columns, or one with x and y, may give an order that we cannot read.
void expect_no_other_names(const TextTable& table, bool has_order) {
  const auto& lines = table.header.lines;
  const auto last = std::find_if(lines.rbegin(), lines.rend(), [](const TableHead::Line* line) {
    return !line->fields.empty() && !size_in(*line);
  });
  if (last == lines.rend()) return;
  const TableHead::Line& title = **last;
  if (!table.header.has_data) {
    table.head.refuse(title.number, fmt::format("{} is neither an event nor the columns' names",
                                                detail::quoted(title.text)));
  }
  const std::vector<std::string> words = without_units(loose_names_in(title.text));
  const auto has = [&](const char* word) { return std::ranges::count(words, word) > 0; };
  const size_t separator = title.text.find_first_of(";,\t");
  Fields cells;
  if (separator != std::string::npos) split_line(title.text[separator], title.text, 0, cells);
  const bool is_as_wide = (cells.size() > 1 ? cells.size() : words.size()) == table.head.width();
  if (has_order || (!is_as_wide && !(has("x") && has("y")))) return;
  table.head.refuse(
      title.number,
      fmt::format("{} may name the columns, but the names must be {}; rename them, or give the order",
                  detail::quoted(title.text), kColumnNames));
}

ColumnOrder order_of(const TextTable& table, const TextLayout::Names& names,
                     const std::optional<std::string>& given) {
  const std::optional<ColumnOrder> named = columns_named(names.all);
  if (!named) expect_no_other_names(table, given.has_value());
  const ColumnOrder order = named && !given ? *named : parse_column_order(given);
  if (names.is_row && order != named)
    table.head.file.refuse("names its columns in another order; leave the order out");
  return order;
}

}  // namespace

TextLayout::TextLayout(EventFile& recording, std::optional<bool> has_integer_times)
    : table(recording.file,
            {.least_columns = 4,
             .knows_names = [](std::span<const std::string> row) { return columns_named(row).has_value(); }}),
      names(event_names(table)),
      order(order_of(table, names, recording.options.order)),
      times(table, order[kT], std::cmp_less(order[kT], names.all.size()) ? names.all[order[kT]] : "",
            parse_time_unit(recording.options.time_unit), has_integer_times),
      rules{times.known_unit(), 0, names.all.empty() && !recording.options.order,
            table.header.names_line != nullptr && table.header.names_line->text == "t,x,y,p"} {
  note_sensor(table, recording);
  if (std::cmp_greater_equal(std::ranges::max(order), names.all.size())) return;
  const std::string_view width = side_in(names.all[order[kX]]);
  const std::string_view height = side_in(names.all[order[kY]]);
  if (width.empty() && height.empty()) return;
  // faery's times are microseconds, as ours are.
  rules.may_be_ours = true;
  if (!recording.options.sensor) recording.sensor = stated_sensor(recording.file, width, height);
}

}  // namespace isokern::detail
