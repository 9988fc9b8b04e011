#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "io/events/table.hpp"
#include "io/events/text_times.hpp"
#include "io/tables/decimal.hpp"
#include "isokern/events/film.hpp"
#include "isokern/npy.hpp"

namespace isokern::events {
namespace {

std::optional<size_t> column_named_time(std::span<const std::string> names) {
  const std::vector<std::string> bare = detail::without_units(names);
  const auto time = std::ranges::find(bare, std::optional(detail::kT), detail::role_of);
  return time != bare.end() ? std::optional<size_t>(time - bare.begin()) : std::nullopt;
}

bool is_plain_number(std::string_view field) { return detail::Decimal::parse(field).has_value(); }

/// The column that a header names, or else the only one of numbers.
std::vector<int64_t> times_in_text(const detail::InputFile& file, std::optional<int> unit) {
  const detail::TextTable table(file, {.knows_names = [](std::span<const std::string> row) {
                                  return column_named_time(row).has_value();
                                }});
  if (!table.header.has_data) file.refuse("holds no times");
  std::span<const std::string> names = table.header.names;
  // A sentence may hold the word too.
  if (table.head.separator == detail::kAnySeparator && names.size() > table.head.width()) names = {};
  const std::optional<size_t> named = column_named_time(names);
  const detail::Fields& sample = table.head.body[0]->fields;
  const auto first_number = std::ranges::find_if(sample, is_plain_number);
  const size_t column = named.value_or(first_number != sample.end() ? first_number - sample.begin() : 0);
  const detail::TextTimes reader(table, column, column < names.size() ? names[column] : "", unit);
  std::vector<int64_t> times;
  detail::TableRows rows(table);
  rows.visit_all([&](const detail::Fields& fields) {
    // The surplus may be the fraction after a decimal comma.
    if (named && table.head.separator == ',' && fields.size() > names.size()) rows.expect_width(names.size());
    if (!named && std::ranges::count_if(fields, is_plain_number) > 1)
      rows.refuse("there are several numbers; give one time on each line, or name its column time");
    times.push_back(reader.read(rows, fields));
    return true;
  });
  detail::TimeUnitCheck check(detail::guessed_time_unit(reader.are_integers()));
  check.add(times);
  if (const auto doubt = check.doubt(); doubt && !reader.known_unit()) file.refuse(*doubt);
  return times;
}

}  // namespace

std::vector<int64_t> read_frame_times(const std::filesystem::path& path,
                                      const std::optional<std::string>& time_unit) {
  const std::optional<int> unit = detail::parse_time_unit(time_unit);
  const detail::InputFile file(path);
  if (detail::extension_of(path) != ".npy") return times_in_text(file, unit);
  const Array times = load_npy(path);
  if (times.rank() != 1)
    file.refuse(
        fmt::format("must hold a vector of times, not the shape {}", detail::format_shape(times.shape())));
  return detail::to_microseconds(times, unit).to_vector<int64_t>();
}

}  // namespace isokern::events
