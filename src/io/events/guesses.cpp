#include "io/events/guesses.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/dtypes.hpp"
#include "isokern/detail/math/powers.hpp"

namespace isokern::detail {

template <class T>
void GuessCheck::Course::follow(std::span<const T> values) {
  if (values.empty()) return;
  int64_t before = latest.value_or(values[0]);
  for (const int64_t value : values) {
    highest = std::max(highest, value);
    rises += value > before ? 1 : 0;
    falls += value < before ? 1 : 0;
    before = value;
  }
  latest = before;
}

GuessCheck::GuessCheck(const TableRules& rules, bool times_are_integers)
    : rules_(rules),
      unit_(rules.time_unit.value_or(guessed_time_unit(times_are_integers))),
      times_(unit_, rules.may_be_ours) {}

void GuessCheck::add(const EventBuffer& events, int64_t first) {
  const EventSink rows = events.rows().from(first);
  const auto count = static_cast<size_t>(events.size() - first);
  times_.add({rows.t, count}, rules_.time_offset);
  if (!rules_.order_is_assumed) return;
  courses_[kT].follow<int64_t>({rows.t, count});
  courses_[kX].follow<uint16_t>({rows.x, count});
  courses_[kY].follow<uint16_t>({rows.y, count});
}

/// Whether the first column could be a coordinate, and another is too large for one or runs as a clock does.
bool GuessCheck::has_time_elsewhere() const {
  constexpr int64_t kLongestRealSide = 8192;
  const Course& t = courses_[kT];
  if (static_cast<double>(t.highest) >= kLongestRealSide * isokern::pow(10.0, unit_) ||
      (unit_ == guessed_time_unit(false) && !times_.are_whole_seconds()))
    return false;
  const bool wanders = t.falls >= 3 && 16 * t.strays() > t.steps();
  const auto is_time = [&](const Course& column, const Course& other) {
    if (column.steps() > 0 && column.highest >= kLongestRealSide) return other.highest < kLongestRealSide;
    return wanders && 8 * column.strays() < std::min(column.steps(), t.falls);
  };
  return is_time(courses_[kX], courses_[kY]) || is_time(courses_[kY], courses_[kX]);
}

std::optional<std::string> GuessCheck::doubt() const {
  if (rules_.order_is_assumed && has_time_elsewhere())
    return fmt::format("seems to have its times in another column than the first{}", kGiveOrder);
  return rules_.time_unit ? std::nullopt : times_.doubt();
}

std::optional<std::string> doubt_about_table(int64_t rows, DType time_dtype, const TableRules& rules,
                                             FunctionRef<void(EventBuffer&, int64_t, int64_t)> append) {
  constexpr int64_t kRowsAtEachEnd = 512;
  if (rules.time_unit && !rules.order_is_assumed) return {};
  const int64_t head = std::min(rows, kRowsAtEachEnd);
  const int64_t tail = std::min(rows - head, kRowsAtEachEnd);
  EventBuffer sample(head + tail);
  if (head > 0) append(sample, 0, head);
  if (tail > 0) append(sample, rows - tail, tail);
  GuessCheck check(rules, !is_float(time_dtype));
  check.add(sample);
  return check.doubt();
}

}  // namespace isokern::detail
