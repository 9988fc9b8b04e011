#include "units.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/sensor.hpp"
#include "core/text.hpp"

namespace isokern::cli {

int64_t parse_duration(const std::string& text) {
  const std::string lower = detail::folded(text);
  const size_t unit_start = std::min(lower.find_first_not_of("0123456789."), lower.size());
  const std::string_view unit = detail::trimmed(std::string_view(lower).substr(unit_start));
  const std::string number = lower.substr(0, unit_start);
  const bool micro = unit == "us" || unit == "\u00b5s" || unit == "\u03bcs";
  if ((!micro && unit != "ms" && unit != "s") || std::ranges::count(number, '.') > 1 || number.empty() ||
      number == ".") {
    throw InvalidArgument(
        fmt::format("{} is not a duration; write a number and its unit, such as 30ms, 500us or 1.5s",
                    detail::quoted(text)));
  }
  // The point is moved in the digits, since a float would round.
  const size_t places = micro ? 0 : (unit == "ms" ? 3 : 6);
  const size_t point = std::min(number.find('.'), number.size());
  const std::string fraction = number.substr(std::min(point + 1, number.size())) + std::string(places, '0');
  const auto microseconds =
      detail::parse_integer(fmt::format("0{}{}", number.substr(0, point), fraction.substr(0, places)));
  if (!microseconds || fraction.find_first_not_of('0', places) != std::string::npos) {
    throw InvalidArgument(fmt::format("the duration {} must be a whole number of microseconds below 2^63",
                                      detail::quoted(text)));
  }
  return *microseconds;
}

events::Sensor parse_sensor(const std::string& text) {
  const std::string lower = detail::folded(text);
  const size_t cross = lower.find('x');
  const auto width = detail::parse_integer(detail::trimmed(lower.substr(0, cross)));
  const auto height = detail::parse_integer(detail::trimmed(lower.substr(cross + 1)));
  if (cross == std::string::npos || !width || !height) {
    throw InvalidArgument(fmt::format(
        "{} is not a sensor size; write the width and the height, such as 640x480", detail::quoted(text)));
  }
  return detail::checked_sensor(*width, *height);
}

}  // namespace isokern::cli
