#include "io/tables/dates.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "core/text.hpp"
#include "io/tables/cells.hpp"
#include "isokern/detail/math/powers.hpp"

namespace isokern::detail {
namespace {

constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

// The places of the year, the month and the day.
constexpr std::array<std::array<size_t, 3>, kByNumber> kOrders = {{{0, 1, 2}, {2, 1, 0}, {2, 0, 1}}};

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

/// A number that grows with the day. Two parts are a year and a week, month or quarter.
std::optional<double> day_of(std::vector<Part> parts, const std::array<size_t, 3>& order) {
  if (parts.size() < 2) return parts.empty() ? 0 : parts[0].value;
  if (parts.size() == 2 && parts[0].digits == 4 && parts[1].value <= 53)
    return parts[0].value * 54 + parts[1].value;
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

/// The same for up to eight digits that nothing separates, and that may have lost a leading zero.
std::optional<double> packed_day_of(double number, size_t order, size_t written_digits = 0) {
  if (!(number > 0 && number < 1e8) || number != std::floor(number)) return {};
  const auto digits = [&](int count, int after) {
    return Part{std::fmod(std::floor(number / isokern::pow(10, after)), isokern::pow(10, count)),
                static_cast<size_t>(count)};
  };
  const int length = number < 1e4 && written_digits != 6 ? 4 : (number < 1e6 ? 6 : 8);
  const Part year = digits(4, order == 0 ? length - 4 : 0);
  // Six digits may be mmyyyy. As yyyymm they need no reading, since they grow with time.
  const bool is_long = length > (order == 1 ? 4 : 6) && year.value >= 1800 && year.value < 2200;
  if (length == 8 && !is_long) return {};
  std::vector<Part> parts;
  for (int left = length; left > 0; left -= static_cast<int>(parts.back().digits))
    parts.push_back(is_long && left == (order == 0 ? length : 4) ? year : digits(2, left - 2));
  if (parts.size() == 2) parts.insert(parts.begin() + static_cast<int64_t>(kOrders.at(order)[2]), {1, 1});
  return day_of(parts, kOrders.at(order));
}

bool counts_time(double number) {
  return (number >= 1800 && number < 2200) || (number >= 15'000 && number < 70'000) || number >= 1e8;
}

}  // namespace

bool is_date(std::string_view cell) {
  const Date date = date_in(cell);
  if (date.parts.size() < 2) return date.seconds.has_value();
  return std::ranges::any_of(kOrders,
                             [&](const auto& order) { return day_of(date.parts, order).has_value(); });
}

bool has_year_first(double number) {
  if (!(number > 180'000 && number < 22'000'000) || number != std::floor(number)) return false;
  auto digits = static_cast<int>(number);
  if (digits > 18'000'000 && digits % 100 >= 1 && digits % 100 <= 31) digits /= 100;
  return digits < 220'000 && digits % 100 >= 1 && digits % 100 <= 12;
}

bool has_year_last(double number) {
  const double year = std::fmod(number, 1e4);
  return number > 1e4 && year >= 1900 && year < 2100 &&
         (packed_day_of(number, 1) || packed_day_of(number, 2));
}

bool is_packed_date(double number) {
  return has_year_first(number) || packed_day_of(number, 0) || packed_day_of(number, 1) ||
         packed_day_of(number, 2);
}

bool may_be_date(std::string_view cell) {
  const double number = number_under_either_mark(cell).value_or(0);
  return counts_time(number) || (cell.size() > 2 && is_packed_date(number));
}

std::optional<Moment> moment_of(std::string_view cell, size_t order) {
  const std::optional<double> number = number_under_either_mark(cell);
  if (order != kByNumber) {
    const Date date = number ? Date() : date_in(cell);
    const auto day =
        number ? packed_day_of(*number, order, cell.size()) : day_of(date.parts, kOrders.at(order));
    if (!day || (!number && date.parts.empty() && !date.seconds)) return {};
    return Moment{*day, date.seconds.value_or(0)};
  }
  // Nanoseconds since 1970 have more digits than float64.
  if (const auto whole = parse_integer(cell))
    return Moment{static_cast<double>(*whole >> 32 << 32), static_cast<double>(*whole & UINT32_MAX)};
  if (!number || !std::isfinite(*number)) return {};
  const double high = std::floor(*number * 0x1p-32) * 0x1p32;
  return Moment{high, *number - high};
}

bool is_absolute_date(std::string_view cell) {
  if (const auto number = number_under_either_mark(cell)) {
    // Longer numbers that start like no year or Unix time may start with a day.
    if (*number >= 1e9) return cell.starts_with('1') || cell.starts_with("20");
    return counts_time(*number) || has_year_first(*number) || has_year_last(*number);
  }
  const Date date = date_in(cell);
  // Two parts and a word may be a day and a year around a month that we cannot read.
  const bool is_whole = date.parts.size() != 2 || date.parts[0].digits == 0 || cell.size() <= 8;
  return is_whole && std::ranges::any_of(date.parts, [](const Part& part) { return part.digits >= 4; });
}

}  // namespace isokern::detail
