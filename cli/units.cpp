#include "units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "common/sensor.hpp"
#include "common/text.hpp"
#include "isokern/dsp/resample.hpp"

namespace isokern::cli {

int64_t parse_duration(const std::string& text) {
  const std::string lower = common::folded(text);
  const size_t unit_start = std::min(lower.find_first_not_of("0123456789."), lower.size());
  const std::string_view unit = common::trimmed(std::string_view(lower).substr(unit_start));
  const std::string number = lower.substr(0, unit_start);
  const bool micro = unit == "us" || unit == "\u00b5s" || unit == "\u03bcs";
  if ((!micro && unit != "ms" && unit != "s") || std::ranges::count(number, '.') > 1 || number.empty() ||
      number == ".") {
    throw InvalidArgument(
        fmt::format("{} is not a duration; write a number and its unit, such as 30ms, 500us or 1.5s",
                    common::quoted(text)));
  }
  // The point is moved in the digits, since a float would round.
  const size_t places = micro ? 0 : (unit == "ms" ? 3 : 6);
  const size_t point = std::min(number.find('.'), number.size());
  const std::string fraction = number.substr(std::min(point + 1, number.size())) + std::string(places, '0');
  const auto microseconds =
      common::parse_integer(fmt::format("0{}{}", number.substr(0, point), fraction.substr(0, places)));
  if (!microseconds || fraction.find_first_not_of('0', places) != std::string::npos) {
    throw InvalidArgument(fmt::format("the duration {} must be a whole number of microseconds below 2^63",
                                      common::quoted(text)));
  }
  return *microseconds;
}

double parse_frequency(const std::string& text) {
  // A small m would be a thousandth.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kPrefixes = {
      {{"k", "e3"}, {"K", "e3"}, {"M", "e6"}, {"G", "e9"}}};
  std::string number(common::trimmed(text));
  if (common::folded(number).ends_with("hz")) number.resize(number.size() - 2);
  for (const auto& [prefix, exponent] : kPrefixes) {
    if (number.ends_with(prefix))
      number = fmt::format("{}{}", common::trimmed(number.substr(0, number.size() - 1)), exponent);
  }
  const double hertz = common::parse_number<double>(common::trimmed(number)).value_or(0);
  if (hertz > 0 && std::isfinite(hertz)) return hertz;
  throw InvalidArgument(
      fmt::format("{} is not a frequency; write a positive number of hertz, such as 300, 44.1k or 2.4MHz",
                  common::quoted(text)));
}

std::pair<int64_t, int64_t> rate_ratio(double from, double to) {
  // The convergents of its continued fraction.
  std::pair<double, double> before{1, 0};
  std::pair<double, double> ratio{std::floor(to / from), 1};
  for (double rest = to / from - ratio.first; std::max(ratio.first, ratio.second) <= dsp::kMaxRateFactor;) {
    if (std::abs(ratio.first * from - ratio.second * to) <= 1e-15 * ratio.second * to)
      return {static_cast<int64_t>(ratio.first), static_cast<int64_t>(ratio.second)};
    const double whole = std::floor(1 / rest);
    rest = 1 / rest - whole;
    before = std::exchange(ratio, {whole * ratio.first + before.first, whole * ratio.second + before.second});
  }
  throw InvalidArgument(
      fmt::format("{} Hz and {} Hz are not in a ratio of whole numbers up to {}; choose a rounder rate", from,
                  to, dsp::kMaxRateFactor));
}

dsp::Window parse_window(const std::string& text) {
  const size_t colon = text.find(':');
  if (colon == std::string::npos) return {text};
  const std::optional<double> beta = common::parse_number<double>(common::trimmed(text.substr(colon + 1)));
  if (!beta)
    throw InvalidArgument(fmt::format("{} is not a window; write hann or kaiser:8.6", common::quoted(text)));
  return {text.substr(0, colon), beta};
}

events::Sensor parse_sensor(const std::string& text) {
  const std::string lower = common::folded(text);
  const size_t cross = lower.find('x');
  const auto width = common::parse_integer(common::trimmed(lower.substr(0, cross)));
  const auto height = common::parse_integer(common::trimmed(lower.substr(cross + 1)));
  if (cross == std::string::npos || !width || !height) {
    throw InvalidArgument(fmt::format(
        "{} is not a sensor size; write the width and the height, such as 640x480", common::quoted(text)));
  }
  return common::checked_sensor(*width, *height);
}

}  // namespace isokern::cli
