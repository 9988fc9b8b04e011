#include "frame_times.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "io/events/column_names.hpp"
#include "io/events/table.hpp"
#include "io/text_rows.hpp"
#include "isokern/npy.hpp"

namespace isokern::cli {
namespace {

/// The times of a text file, in the column that a header names, or else each the only number of its line.
class TimeColumn {
 public:
  TimeColumn(const detail::InputFile& file, std::optional<int> unit) : lines_(file), unit_(unit) {
    while (lines_.visit_some([&](std::string_view line) {
      take(line);
      return true;
    })) {
    }
  }

  std::vector<int64_t> microseconds() const {
    const bool are_integers =
        std::ranges::all_of(numbers_, [](const auto& entry) { return entry.first.looks_integer(); });
    std::vector<int64_t> times;
    for (const auto& [number, place] : numbers_) {
      const auto time = number.scaled(unit_.value_or(are_integers ? 0 : 6));
      if (!time) place.refuse(fmt::format("this {}", detail::fault_of(detail::kT, {})));
      times.push_back(*time);
    }
    return times;
  }

 private:
  void take(std::string_view line) {
    std::vector<std::string_view> fields;
    detail::split_by(separator_, line, 1, fields);
    if (fields.empty()) return;
    const auto is_number = [](std::string_view field) { return detail::Decimal::parse(field).has_value(); };
    const auto numbers = std::ranges::count_if(fields, is_number);
    if (detail::is_comment(fields[0])) return take_names(detail::trimmed(line).substr(1));
    if (numbers_.empty() && !column_ && (numbers == 0 || std::ssize(fields) > numbers + 1))
      return take_names(line);
    if (!column_ && numbers > 1)
      lines_.refuse("there are several numbers; give one time on each line, or name its column time");
    const size_t column = column_.value_or(std::ranges::find_if(fields, is_number) - fields.begin());
    const auto number = column < fields.size() ? detail::Decimal::parse(fields[column]) : std::nullopt;
    if (!number) lines_.refuse(fmt::format("{} has no time", detail::quoted(line)));
    if (fields[column].find(',') != std::string_view::npos && !unit_ && separator_ == 0) {
      lines_.refuse(
          fmt::format("{} may be one number or two; if the comma is a decimal comma, give --time-unit",
                      detail::quoted(fields[column])));
    }
    numbers_.emplace_back(*number, lines_);
  }

  void take_names(std::string_view line) {
    const detail::ColumnNames row(line);
    const auto time = std::ranges::find_if(
        row.names, [](const std::string& name) { return detail::role_of(name) == detail::kT; });
    // A sentence may hold the word too.
    if (!numbers_.empty() || time == row.names.end() || (row.separator == 0 && row.names.size() > 2)) return;
    column_ = time - row.names.begin();
    separator_ = row.separator;
    if (!unit_) unit_ = row.time_unit;
  }

  detail::TextLines lines_;
  std::optional<int> unit_;
  std::optional<size_t> column_;
  char separator_ = 0;
  std::vector<std::pair<detail::Decimal, detail::TextLines>> numbers_;
};

}  // namespace

std::vector<int64_t> read_frame_times(const std::filesystem::path& path,
                                      const std::optional<std::string>& time_unit) {
  const std::optional<int> unit = detail::parse_time_unit(time_unit);
  const detail::InputFile file(path);
  if (detail::extension_of(path) != ".npy") return TimeColumn(file, unit).microseconds();
  const Array times = load_npy(path);
  if (times.rank() != 1)
    file.refuse(
        fmt::format("must hold a vector of times, not the shape {}", detail::format_shape(times.shape())));
  return detail::to_microseconds(times, unit).to_vector<int64_t>();
}

}  // namespace isokern::cli
