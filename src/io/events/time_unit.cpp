#include "io/events/time_unit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "io/tables/cells.hpp"

namespace isokern::detail {

std::optional<int> parse_time_unit(const std::optional<std::string>& unit) {
  constexpr std::array<std::string_view, 4> kUnits = {"s", "ms", "us", "ns"};
  if (!unit) return {};
  return 6 - 3 * static_cast<int>(find_choice("time unit", *unit, kUnits));
}

std::optional<int> unit_called(std::string_view word) {
  if (is_among(word, {"s", "sec", "secs", "second", "seconds"})) return 6;
  if (is_among(word, {"ms", "msec", "millisecond", "milliseconds"})) return 3;
  if (is_among(word, {"us", "\u00b5s", "\u03bcs", "usec", "microsecond", "microseconds"})) return 0;
  if (is_among(word, {"ns", "nsec", "nanosecond", "nanoseconds"})) return -3;
  return {};
}

std::vector<std::string> words_in(std::string_view text) {
  constexpr std::string_view kBreaks = " \t\n_/()[]#%:=,;.\"";
  const std::string lower = folded(text);
  std::vector<std::string> words;
  for (std::string_view rest = lower; take_run(rest, kBreaks), !rest.empty();
       rest.remove_prefix(words.back().size()))
    words.emplace_back(rest.substr(0, rest.find_first_of(kBreaks)));
  return words;
}

void TimeUnitCheck::add(std::span<const int64_t> microseconds, int64_t offset) {
  for (const int64_t shifted : microseconds) {
    const int64_t time = shifted - offset;
    lowest_ = std::min(lowest_, time);
    highest_ = std::max(highest_, time);
    are_whole_seconds_ = are_whole_seconds_ && time % 1'000'000 == 0;
  }
}

std::optional<std::string> TimeUnitCheck::doubt() const {
  constexpr int64_t kSecond = 1'000'000;
  constexpr int64_t kFew = 100 * kSecond;
  constexpr int64_t kDay = 86'400 * kSecond;
  // Unix times, from 2001 to 2286.
  constexpr int64_t kFirstDate = 1'000'000'000 * kSecond;
  constexpr int64_t kLastDate = 10 * kFirstDate;
  if (lowest_ > highest_) return {};
  const bool are_seconds = guess_ == guessed_time_unit(false);
  const auto saying = [&](std::string_view reason) {
    const int64_t scale = are_seconds ? kSecond : 1;
    return fmt::format("has times from {} to {}, which {}; {}", lowest_ / scale, highest_ / scale, reason,
                       kGiveTimeUnit);
  };
  if (lowest_ <= -kLastDate || highest_ >= kLastDate)
    return saying(fmt::format("as {} are over 300 years", are_seconds ? "seconds" : "microseconds"));
  // From 2008 to 2036, or a clock that has run for 14 to 24 days.
  if (!are_seconds && !may_be_ours_ && lowest_ >= 1'200'000'000'000 && highest_ < 2'100'000'000'000)
    return saying("may be microseconds or milliseconds since 1970");
  if (!are_seconds) return {};
  const int64_t span = highest_ - lowest_;
  const bool are_dates = highest_ >= kFirstDate;
  const bool are_few = (are_dates ? span : std::max(highest_, -lowest_)) < kFew;
  if (are_whole_seconds_ && span > 0 && !are_few)
    return saying("are floats but all whole, and so may be seconds or a finer unit");
  if (span > kDay && !are_dates) return saying("as seconds span more than a day");
  return {};
}

}  // namespace isokern::detail
