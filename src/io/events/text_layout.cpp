#include "io/events/text_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "core/sensor.hpp"
#include "core/text.hpp"

namespace isokern::detail {
namespace {

using Fields = std::vector<std::string_view>;

/// Longer lines are neither names nor sizes, and std::regex recurses for each character.
constexpr size_t kLongestNames = 1000;

class Preamble {
 public:
  Preamble(Recording& recording, TextLines& lines) : recording_(recording), lines_(lines) {}

  /// False for the first event's line.
  bool take(std::string_view line) {
    line = trimmed(line);
    if (is_comment(line)) {
      take_comment(line.substr(1));
      return true;
    }
    Fields fields;
    split_fields(line, 4, fields);
    if (fields.empty()) return true;
    if (has_names_) return false;
    if (take_names(line)) return has_names_ = true;
    const auto numbers = std::ranges::count_if(
        fields, [](std::string_view field) { return Decimal::parse(field).has_value(); });
    if (numbers == 2 && fields.size() == 2 && !recording_.sensor && take_size(fields[0], fields[1]))
      return true;
    if (2 * numbers > std::ssize(fields)) {
      refuse_unknown_names(fields.size());
      return false;
    }
    title_ = {lines_, std::string(line), fields.size()};
    return true;
  }

  TextLayout layout() const {
    const events::ReadOptions& options = recording_.options;
    const ColumnOrder given = parse_column_order(options.order);
    if (has_names_ && options.order && named_ != given)
      recording_.file.refuse("names its columns in another order; leave the order out");
    return {has_names_ || !options.order ? named_.value_or(given) : given, !named_ && !options.order,
            parse_time_unit(options.time_unit ? options.time_unit : unit_)};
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
    size_t fields;
  };

  void take_comment(std::string_view text) {
    static const std::regex geometry(R"(geometry\s*:?\s*(\d+)\s*[,;x\t ]\s*(\d+)[",;\s]*$)");
    if (text.size() > kLongestNames || has_names_) return;
    const std::string lower = folded(text);
    if (std::smatch match; std::regex_search(lower, match, geometry)) take_size(match.str(1), match.str(2));
    // NumPy's savetxt writes its header as a comment.
    take_names(text, true);
  }

  /// A unit may follow the time's name, as in "t [ms]" or "time_us".
  bool take_names(std::string_view line, bool alone = false) {
    static const std::regex time_unit(R"(\b(t|ts|time|timestamp)(?:_| ?[\[(])(s|ms|us|ns)(?:[\])]|\b))");
    static const std::regex remark(R"( ?(\[(px|pixels?)\]|\((px|pixels?)\)))");
    static const std::regex inner_space(R"((\w) +(?=\w))");
    if (line.size() > kLongestNames) return false;
    std::string text = std::regex_replace(folded(line), remark, "");
    std::optional<std::string> unit;
    if (std::smatch match; std::regex_search(text, match, time_unit)) {
      unit = match.str(2);
      text = match.prefix().str() + match.str(1) + match.suffix().str();
    }
    if (text.find_first_of(",;\t") != std::string::npos) text = std::regex_replace(text, inner_space, "$1_");
    Fields fields;
    split_fields(text, 4, fields);
    const auto columns = find_columns(std::vector<std::string>(fields.begin(), fields.end()));
    if (!columns || (alone && fields.size() != 4)) return false;
    named_ = columns;
    unit_ = unit;
    return true;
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

  /// A line of as many words as there are columns may give them an order that we cannot read.
  void refuse_unknown_names(size_t columns) const {
    if (!title_ || title_->fields != columns || recording_.options.order) return;
    title_->place.refuse(
        fmt::format("{} may name the columns, but the names must be {}; rename them, or give the order",
                    detail::quoted(title_->text), kColumnNames));
  }

  Recording& recording_;
  TextLines& lines_;
  std::optional<ColumnOrder> named_;
  /// In a row of their own, not in a comment.
  bool has_names_ = false;
  std::optional<std::string> unit_;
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
