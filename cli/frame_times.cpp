#include "frame_times.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "io/events/table.hpp"
#include "io/text_rows.hpp"
#include "isokern/npy.hpp"

namespace isokern::cli {
namespace {

std::vector<int64_t> read_text_times(const detail::InputFile& file, std::optional<int> unit) {
  std::vector<std::pair<detail::Decimal, detail::TextLines>> numbers;
  std::vector<std::string_view> fields;
  detail::TextLines lines(file);
  while (lines.visit_some([&](std::string_view line) {
    detail::split_fields(line, 1, fields);
    if (fields.empty() || detail::is_comment(fields[0])) return true;
    const auto number = detail::Decimal::parse(fields[0]);
    // Lines of words before the first time are titles.
    if (!number && numbers.empty()) return true;
    if (!number) lines.refuse(fmt::format("{} is no time", detail::quoted(fields[0])));
    if (fields.size() > 1 && detail::Decimal::parse(fields[1]))
      lines.refuse("has several numbers; give one time on each line");
    if (fields[0].find(',') != std::string_view::npos && !unit) {
      lines.refuse(
          fmt::format("{} may be one number or two; if the comma is a decimal comma, give --time-unit",
                      detail::quoted(fields[0])));
    }
    numbers.emplace_back(*number, lines);
    return true;
  })) {
  }
  const bool are_integers =
      std::ranges::all_of(numbers, [](const auto& entry) { return entry.first.looks_integer(); });
  std::vector<int64_t> times;
  for (const auto& [number, place] : numbers) {
    const auto time = number.scaled(unit.value_or(are_integers ? 0 : 6));
    if (!time) place.refuse(fmt::format("this {}", detail::kBadTime));
    times.push_back(*time);
  }
  return times;
}

}  // namespace

std::vector<int64_t> read_frame_times(const std::filesystem::path& path,
                                      const std::optional<std::string>& time_unit) {
  const std::optional<int> unit = detail::parse_time_unit(time_unit);
  const detail::InputFile file(path);
  if (detail::extension_of(path) != ".npy") return read_text_times(file, unit);
  const Array times = load_npy(path);
  if (times.rank() != 1)
    file.refuse(
        fmt::format("must hold a vector of times, not the shape {}", detail::format_shape(times.shape())));
  return detail::to_microseconds(times, unit).to_vector<int64_t>();
}

}  // namespace isokern::cli
