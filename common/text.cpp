#include "text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "isokern/error.hpp"

namespace isokern::common {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string folded(std::string_view text) {
  std::string result(trimmed(text));
  // std::tolower would follow the locale.
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return result;
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string quoted(std::string_view text) {
  constexpr size_t kLongest = 300;
  return fmt::format("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

std::string format_bytes(double bytes) {
  constexpr std::array kUnits = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.4g} {}", bytes, kUnits.at(unit));
}

std::string format_shape(std::span<const int64_t> shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

size_t find_choice(std::string_view what, std::string_view name, std::span<const std::string_view> choices) {
  auto found = std::ranges::find(choices, name);
  if (found == choices.end()) found = std::ranges::find(choices, folded(name));
  if (found == choices.end()) {
    throw InvalidArgument(
        fmt::format("unknown {} {}; the choices are {}", what, quoted(name), fmt::join(choices, ", ")));
  }
  return found - choices.begin();
}

}  // namespace isokern::common
