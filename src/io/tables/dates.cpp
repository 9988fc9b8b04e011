#include "io/tables/dates.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "core/text.hpp"
#include "io/tables/cells.hpp"

namespace isokern::detail {
namespace {

constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

// The places of the year, the month and the day.
constexpr std::array<std::array<size_t, 3>, 3> kOrders = {{{0, 1, 2}, {2, 1, 0}, {2, 0, 1}}};

struct Part {
  double value;
  size_t digits;  ///< 0 for a month's name.
};

struct Date {
  std::vector<Part> parts;
  std::optional<double> seconds;
};

double value_of(std::string_view digits) { return parse_number<double>(digits).value_or(0); }

/// What follows the hour, with AM or PM and the zone.
double seconds_in(double hour, std::string_view rest) {
  const auto next_field = [&](std::string_view characters) {
    if (!rest.starts_with(':')) return 0.0;
    rest.remove_prefix(1);
    return value_of(take_run(rest, characters));
  };
  double seconds = 60 * next_field(kDigits);
  seconds += next_field("0123456789.");
  rest = trimmed(rest);
  if (rest.starts_with("am") || rest.starts_with("pm"))
    hour = (hour == 12 ? 0 : hour) + (rest[0] == 'p' ? 12 : 0);
  if (rest.starts_with('+') || rest.starts_with('-'))
    hour -= (rest[0] == '+' ? 1 : -1) * value_of(rest.substr(1, 2));
  return 3600 * hour + seconds;
}

Date date_in(std::string_view cell) {
  constexpr std::array<std::string_view, 15> kMonths = {"jan", "feb", "mar", "apr", "may",
                                                        "jun", "jul", "aug", "sep", "oct",
                                                        "nov", "dec", "mai", "okt", "dez"};
  constexpr std::array kNumbers = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 5, 10, 12};
  const std::string text = folded(cell);
  Date date;
  for (std::string_view rest = text; !rest.empty() && !date.seconds;) {
    if (const std::string_view digits = take_run(rest, kDigits); rest.starts_with(':') && !digits.empty()) {
      date.seconds = seconds_in(value_of(digits), rest);
    } else if (!digits.empty()) {
      date.parts.push_back({value_of(digits), digits.size()});
    } else if (const std::string_view word = take_run(rest, kLetters); word.empty()) {
      rest.remove_prefix(1);
    } else if (const auto* month = std::ranges::find(kMonths, word.substr(0, 3)); month != kMonths.end()) {
      date.parts.push_back({static_cast<double>(kNumbers.at(month - kMonths.begin())), 0});
    }
  }
  return date;
}

/// A number that grows with the day. Two parts are a year and a month or quarter.
std::optional<double> day_of(std::vector<Part> parts, const std::array<size_t, 3>& order) {
  if (parts.size() < 2) return parts.empty() ? 0 : parts[0].value;
  if (parts.size() == 2) parts.insert(parts.begin() + static_cast<int64_t>(order[2]), {1, 1});
  const Part& year = parts[order[0]];
  const Part& month = parts[order[1]];
  const Part& day = parts[order[2]];
  if (parts.size() > 3 || (year.digits != 2 && year.digits != 4) || day.digits == 0 || month.value < 1 ||
      month.value > 12 || day.value < 1 || day.value > 31)
    return {};
  const double century = year.digits == 4 ? 0 : (year.value < 50 ? 2000 : 1900);
  return ((century + year.value) * 12 + month.value) * 31 + day.value;
}

}  // namespace

bool is_date(std::string_view cell) {
  const Date date = date_in(cell);
  if (date.parts.size() < 2) return date.seconds.has_value();
  return std::ranges::any_of(kOrders,
                             [&](const auto& order) { return day_of(date.parts, order).has_value(); });
}

void Chronology::add(std::string_view cell, int64_t line) {
  const auto number = parse_number<double>(cell);
  const Date date = number ? Date{{{*number, 1}}, {}} : date_in(cell);
  for (size_t k = 0; k < kOrders.size(); ++k) {
    Reading& reading = readings_.at(k);
    const std::optional<double> day = day_of(date.parts, kOrders.at(k));
    reading.is_possible = reading.is_possible && day && (!date.parts.empty() || date.seconds);
    const Moment moment = {day.value_or(0), date.seconds.value_or(0)};
    if (reading.latest && moment != *reading.latest) {
      const size_t way = moment < *reading.latest ? 1 : 0;
      if (reading.steps.at(way)++ == 0) reading.first_line.at(way) = line;
    }
    reading.latest = moment;
  }
}

const Chronology::Reading* Chronology::likeliest() const {
  const auto strays = [](const Reading& each) {
    return each.is_possible ? each.steps.at(each.rarer()) : INT64_MAX;
  };
  const Reading& best = *std::ranges::min_element(readings_, {}, strays);
  const auto is_rival = [&](const Reading& other) {
    return strays(other) == strays(best) && other.rarer() != best.rarer();
  };
  return best.is_possible && std::ranges::none_of(readings_, is_rival) ? &best : nullptr;
}

Chronology::Direction Chronology::direction() const {
  const Reading* reading = likeliest();
  if (reading == nullptr) return Direction::unknown;
  return reading->rarer() == 1 ? Direction::forwards : Direction::backwards;
}

int64_t Chronology::stray_line() const {
  const Reading* reading = likeliest();
  return reading != nullptr ? reading->first_line.at(reading->rarer()) : 0;
}

}  // namespace isokern::detail
