#include "io/events/raw_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "core/text.hpp"
#include "io/events/decoder.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kLongestHeader = 1 << 16;
constexpr int64_t kLargestTimeOffset = int64_t{1} << 62;

/// Keys and values, in lower case. The options of the `format` line are entries too.
using Entries = std::map<std::string, std::string, std::less<>>;

std::pair<std::string_view, std::string_view> split_once(std::string_view text, std::string_view separators) {
  const size_t at = text.find_first_of(separators);
  if (at == std::string_view::npos) return {trimmed(text), {}};
  return {trimmed(text.substr(0, at)), trimmed(text.substr(at + 1))};
}

void add_line(Entries& entries, std::string_view line) {
  const std::string text = folded(line);
  const auto [key, value] = split_once(text, " \t");
  if (key != "format") {
    entries[std::string(key)] = value;
    return;
  }
  auto part = split_once(value, ";");
  entries["format"] = part.first;
  while (!part.second.empty()) {
    part = split_once(part.second, ";");
    const auto [option, setting] = split_once(part.first, "=");
    entries[std::string(option)] = setting;
  }
}

/// Data may begin with the bytes "% " too, but it does not go on like a key and its value.
bool is_header_line(std::string_view line) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' && byte != '\t' && byte != '\r'; };
  const auto is_ascii = [](unsigned char byte) { return byte < 128; };
  return line.starts_with("% ") && std::ranges::none_of(line, is_control) &&
         std::ranges::all_of(split_once(line.substr(2), " \t").first, is_ascii);
}

Entries read_entries(InputFile& file) {
  const std::string text = file.read_text(kLongestHeader);
  Entries entries;
  size_t start = 0;
  while (!entries.contains("end")) {
    const size_t end = text.find('\n', start);
    const std::string_view line = std::string_view(text).substr(start, end - start);
    const bool past_limit = end == std::string::npos && file.size() > kLongestHeader;
    if (past_limit && (line.size() < 2 || is_header_line(line))) {
      file.refuse(fmt::format("has a header longer than the limit of {} bytes", kLongestHeader));
    }
    // An editor trims a line of "% " to "%".
    if (trimmed(line) == "%" && end != std::string::npos && text.compare(end + 1, 2, "% ") == 0) {
      start = end + 1;
      continue;
    }
    if (!is_header_line(line)) break;
    add_line(entries, line.substr(2));
    if (end == std::string::npos && !entries.contains("end"))
      file.refuse("is cut off in its header, whose last line has no line feed");
    start += line.size() + (end == std::string::npos ? 0 : 1);
  }
  file.seek(static_cast<int64_t>(start));
  return entries;
}

std::string encoding_of(const Entries& entries) {
  const auto format = entries.find("format");
  const auto named = format != entries.end() ? format : entries.find("evt");
  if (named == entries.end()) return "";
  const auto [major, minor] = split_once(named->second, ".");
  return fmt::format("{}{}{}", named == format ? "" : "evt", major, minor == "0" ? "" : minor);
}

std::optional<events::Sensor> sensor_of_system(std::string_view id) {
  constexpr std::array kVga = {21, 23, 25, 28, 29, 33, 34, 35, 40, 41};
  constexpr std::array kHd = {26, 30, 31, 39, 46, 48, 49, 50};
  const int64_t number = parse_integer(id).value_or(0);
  if (std::ranges::count(kVga, number) > 0) return events::Sensor{640, 480};
  if (std::ranges::count(kHd, number) > 0) return events::Sensor{1280, 720};
  return std::nullopt;
}

std::optional<events::Sensor> sensor_of(const InputFile& file, Entries& entries) {
  std::pair<std::string_view, std::string_view> sides{entries["width"], entries["height"]};
  if (sides.first.empty() && sides.second.empty()) sides = split_once(entries["geometry"], "x");
  if (sides.first.empty() && sides.second.empty()) return sensor_of_system(entries["system_id"]);
  return stated_sensor(file, sides.first, sides.second);
}

/// faery starts the times at 0, and puts the first one here.
int64_t time_offset_of(const InputFile& file, const Entries& entries) {
  const auto entry = entries.find("t0");
  if (entry == entries.end()) return 0;
  const std::optional<int64_t> offset = parse_integer(entry->second);
  if (!offset || *offset > kLargestTimeOffset || *offset < -kLargestTimeOffset)
    file.refuse(fmt::format("gives the t0 {}, which must be whole microseconds within the limit of 2^62",
                            detail::quoted(entry->second)));
  return *offset;
}

}  // namespace

RawHeader read_raw_header(InputFile& file) {
  Entries entries = read_entries(file);
  return {.encoding = encoding_of(entries),
          .sensor = sensor_of(file, entries),
          .time_offset = time_offset_of(file, entries),
          .version = entries["version"],
          .endianness = entries["endianness"],
          .system_id = parse_integer(entries["system_id"])};
}

}  // namespace isokern::detail
