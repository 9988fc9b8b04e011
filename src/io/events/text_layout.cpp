#include "io/events/text_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "core/sensor.hpp"
#include "core/text.hpp"
#include "io/events/column_names.hpp"

namespace isokern::detail {
namespace {

using Fields = std::vector<std::string_view>;

/// A damaged event must be refused, not skipped as a title.
bool may_be_event(const Fields& fields) {
  const auto is_number = [](std::string_view field) { return Decimal::parse(field).has_value(); };
  const int64_t leading = std::min<int64_t>(std::ssize(fields), 4);
  const int64_t numbers = std::count_if(fields.begin(), fields.begin() + leading, is_number);
  return 2 * numbers + (is_number(fields[0]) ? 1 : 0) > leading;
}

class Preamble {
 public:
  Preamble(Recording& recording, TextLines& lines) : recording_(recording), lines_(lines) {}

  /// False for the first event's line.
  bool take(std::string_view line) {
    if (is_comment(trimmed(line))) {
      if (!has_names_) take_comment(trimmed(line).substr(1));
      return true;
    }
    Fields fields;
    split_fields(line, 4, fields);
    if (fields.empty()) return true;
    if (has_names_) return false;
    const ColumnNames row(line);
    if (const auto columns = find_columns(row.names)) {
      found_ = {*columns, false, row.time_unit, row.separator, row.names.size()};
      return has_names_ = true;
    }
    if (fields.size() == 2 && !recording_.sensor && take_size(fields[0], fields[1])) return true;
    if (may_be_event(fields)) {
      refuse_unknown_names(fields.size());
      return false;
    }
    title_ = {lines_, std::string(line), row.names};
    return true;
  }

  TextLayout layout() const {
    const events::ReadOptions& options = recording_.options;
    TextLayout layout = found_;
    if (options.order) {
      layout.order = parse_column_order(options.order);
      layout.order_is_assumed = false;
      if (has_names_ && layout.order != found_.order)
        recording_.file.refuse("names its columns in another order; leave the order out");
    }
    if (options.time_unit) layout.time_unit = parse_time_unit(options.time_unit);
    return layout;
  }

  /// For a file in which no event was found.
  void refuse_prose() const {
    if (title_ && !has_names_)
      title_->place.refuse(
          fmt::format("{} is neither an event nor the columns' names", detail::quoted(title_->text)));
  }

 private:
  struct Title {
    TextLines place;
    std::string text;
    std::vector<std::string> words;
  };

  void take_comment(std::string_view text) {
    static const std::regex geometry(R"(geometry\s?:?\s?(\d{1,9})\s?[,;x\t ]\s?(\d{1,9}))");
    const std::string lower = folded(text);
    if (std::smatch match; std::regex_search(lower, match, geometry)) take_size(match.str(1), match.str(2));
    // NumPy's savetxt writes its header as a comment, and people write "columns: x y t p".
    const ColumnNames row(trimmed(text.substr(text.find(':') + 1)));
    if (const auto columns = find_columns(row.names); columns && std::ranges::max(*columns) == 3)
      found_ = {*columns, false, row.time_unit};
  }

  bool take_size(std::string_view width_text, std::string_view height_text) {
    const auto width = parse_integer(width_text);
    const auto height = parse_integer(height_text);
    if (!width || !height) return false;
    if (!is_valid_sensor(*width, *height))
      lines_.refuse(fmt::format("the sensor size {}x{} must have sides from 1 to {}", *width, *height,
                                kLongestSensorSide));
    recording_.sensor = checked_sensor(*width, *height);
    return true;
  }

  /// A line of as many words as there are columns, or one with x and y, may give them an order that we cannot
  /// read.
  void refuse_unknown_names(size_t columns) const {
    if (!title_ || recording_.options.order) return;
    const auto has = [&](const char* word) { return std::ranges::count(title_->words, word) > 0; };
    if (title_->words.size() != columns && !(has("x") && has("y"))) return;
    title_->place.refuse(
        fmt::format("{} may name the columns, but the names must be {}; rename them, or give the order",
                    detail::quoted(title_->text), kColumnNames));
  }

  Recording& recording_;
  TextLines& lines_;
  TextLayout found_{parse_column_order({}), true, {}};
  /// In a row of their own, not in a comment.
  bool has_names_ = false;
  std::optional<Title> title_;
};

}  // namespace

TextLayout read_text_layout(Recording& recording, TextLines& lines) {
  Preamble preamble(recording, lines);
  while (lines.visit_some([&](std::string_view line) { return preamble.take(line); })) {
  }
  if (lines.position() == recording.file.size()) preamble.refuse_prose();
  return preamble.layout();
}

}  // namespace isokern::detail
