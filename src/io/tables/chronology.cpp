#include "io/tables/chronology.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/text.hpp"
#include "io/tables/dates.hpp"

namespace isokern::detail {
namespace {

constexpr std::string_view kSpellDates =
    "write the dates as 2024-01-31, or take their column out of the file";

/// The rows' times under one order of year, month and day.
struct DateReading {
  std::span<const Moment> time_of(int64_t row) const {
    return std::span(moments).subspan(row * width, width);
  }
  bool is_before(int64_t a, int64_t b) const {
    return std::ranges::lexicographical_compare(time_of(a), time_of(b));
  }

  void sort() {
    rows.resize(moments.size() / width);
    std::iota(rows.begin(), rows.end(), 0);
    std::array<std::vector<int64_t>, 2> steps;
    for (int64_t row = 1; row < std::ssize(rows); ++row) {
      if (is_before(row - 1, row)) steps[0].push_back(row);
      if (is_before(row, row - 1)) steps[1].push_back(row);
    }
    strays = std::move(steps.at(steps[1].size() <= steps[0].size() ? 1 : 0));
    std::ranges::stable_sort(rows, [&](int64_t a, int64_t b) { return is_before(a, b); });
  }

  /// -1 if there is none.
  int64_t row_at(std::span<const Moment> time) const {
    const auto found = std::ranges::partition_point(
        rows, [&](int64_t row) { return std::ranges::lexicographical_compare(time_of(row), time); });
    return found != rows.end() && std::ranges::equal(time_of(*found), time) ? *found : -1;
  }

  size_t order;
  size_t width;
  std::vector<Moment> moments{};
  std::vector<int64_t> rows{};
  std::vector<int64_t> strays{};  ///< The rows that step against the others' direction.
};

/// The readings that fit the dates best. There is at least one, and all put the rows in the same order.
std::vector<DateReading> best_readings(const TextTable& table, std::span<const size_t> columns) {
  std::vector<DateReading> readings;
  readings.reserve(kByNumber + 1);
  for (size_t order = 0; order <= kByNumber; ++order) readings.push_back({order, columns.size()});
  std::vector<int64_t> lines;
  bool are_absolute = true;
  bool end_in_years = true;
  TableRows rows(table);
  rows.visit_all([&](const Fields& fields) {
    const std::string_view date = cell_at(fields, columns[0]);
    std::erase_if(readings, [&](const DateReading& reading) { return !moment_of(date, reading.order); });
    if (readings.empty())
      rows.refuse(columns[0],
                  fmt::format("{} is no date like those before it; {}", detail::quoted(date), kSpellDates));
    for (DateReading& reading : readings) {
      for (const size_t column : columns) {
        const std::string_view cell = cell_at(fields, column);
        std::optional<Moment> moment = column == columns[0] ? std::nullopt : moment_of(cell, kByNumber);
        if (!moment)
          moment = moment_of(cell, column == columns[0] ? reading.order : reading.order % kByNumber);
        reading.moments.push_back(moment.value_or(Moment()));
      }
    }
    are_absolute = are_absolute && is_absolute_date(date);
    end_in_years = end_in_years && has_year_last(number_under_either_mark(date).value_or(0));
    lines.push_back(rows.line());
    return true;
  });
  if (end_in_years && readings.size() > 1) readings.pop_back();
  for (DateReading& reading : readings) reading.sort();
  const DateReading& best = *std::ranges::min_element(
      readings, {}, [](const DateReading& reading) { return reading.strays.size(); });
  const auto repeat =
      std::ranges::adjacent_find(best.rows, [&](int64_t a, int64_t b) { return !best.is_before(a, b); });
  if (repeat != best.rows.end()) {
    table.head.refuse(
        lines[repeat[1]],
        fmt::format(
            "the date repeats that of line {}; tell the rows apart in a column named time, or take the "
            "dates out of the file to use the rows as they stand",
            lines[repeat[0]]));
  }
  const bool has_rival = std::ranges::any_of(readings, [&](const DateReading& other) {
    return other.rows != best.rows && other.strays.empty() == best.strays.empty();
  });
  if (!best.strays.empty() && (has_rival || !are_absolute))
    table.head.refuse(lines[best.strays[0]],
                      fmt::format("the date is out of order; sort the rows, or {}", kSpellDates));
  if (has_rival) table.head.file.refuse(fmt::format("has dates that may run either way; {}", kSpellDates));
  std::erase_if(readings, [order = best.rows](const DateReading& other) { return other.rows != order; });
  return readings;
}

}  // namespace

std::vector<int64_t> rows_by_date(const TextTable& table, std::span<const size_t> columns) {
  return best_readings(table, columns)[0].rows;
}

std::vector<int64_t> rows_at_same_times(const TextTable& table, std::span<const size_t> columns,
                                        const TextTable& other, std::span<const size_t> other_columns) {
  const std::vector<DateReading> others = best_readings(other, other_columns);
  std::vector<int64_t> best;
  // Where 01/02 may be either day, the readings that pair the most rows win, and of those two alike.
  std::pair<int64_t, bool> best_merit{-1, false};
  for (const DateReading& ours : best_readings(table, columns)) {
    for (const DateReading& theirs : others) {
      std::vector<int64_t> found(ours.rows.size());
      for (const int64_t row : ours.rows) found[row] = theirs.row_at(ours.time_of(row));
      const std::pair<int64_t, bool> merit{std::ssize(found) - std::ranges::count(found, -1),
                                           ours.order == theirs.order};
      if (merit <= best_merit) continue;
      best_merit = merit;
      best = std::move(found);
    }
  }
  return best;
}

}  // namespace isokern::detail
