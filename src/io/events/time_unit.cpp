#include "io/events/time_unit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace isokern::detail {

std::optional<int> parse_time_unit(const std::optional<std::string>& unit) {
  constexpr std::array<std::string_view, 4> kUnits = {"s", "ms", "us", "ns"};
  if (!unit) return {};
  return 6 - 3 * static_cast<int>(find_choice("time unit", *unit, kUnits));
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
