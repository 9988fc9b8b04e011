#include "io/tables/gaps.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

// Fewer rows may be holidays.
constexpr int64_t kLeastGap = 5;
// A month of trading days.
constexpr int64_t kLeastStandstill = 20;

/// Things that happen to columns, each in one row.
class ColumnEvents {
 public:
  void add(const TableSource& table, int64_t column, std::string_view verb, int64_t row) {
    phrases_.push_back(fmt::format("{} {}", table.column_label(column), verb));
    rows_.push_back(row);
  }

  std::string told(const TableSource& table) && {
    if (rows_.empty()) return {};
    const std::vector<std::string> times = table.times_of(rows_);
    for (size_t k = 0; k < phrases_.size(); ++k) (phrases_[k] += ' ') += times[k];
    if (phrases_.size() > 1) phrases_.back().insert(0, "and ");
    return fmt::format("{}", fmt::join(phrases_, ", "));
  }

 private:
  std::vector<std::string> phrases_;
  std::vector<int64_t> rows_;
};

/// Those with a number, from the oldest on if the dates tell that.
std::vector<int64_t> filled_rows(const TableSource& table, const Array& values) {
  std::vector<int64_t> rows;
  try {
    rows = table.rows_in_time_order();
  } catch (const FormatError&) {
    // Only returns need the order.
    rows.clear();
  }
  if (rows.empty()) {
    rows.resize(values.shape()[0]);
    std::iota(rows.begin(), rows.end(), 0);
  }
  std::erase_if(rows, [&](int64_t row) { return missing_in_row(values, row) == table.width(); });
  return rows;
}

}  // namespace

int64_t missing_in_row(const Array& values, int64_t row) {
  const int64_t width = values.shape()[1];
  return std::ranges::count_if(std::span(values.data<double>() + row * width, width),
                               [](double cell) { return std::isnan(cell); });
}

std::string short_columns(const TableSource& table, const Array& values) {
  const std::vector<int64_t> rows = filled_rows(table, values);
  ColumnEvents events;
  for (const bool at_end : {true, false}) {
    for (int64_t column = 0; column < table.width(); ++column) {
      const auto row_at = [&](int64_t k) { return rows[at_end ? std::ssize(rows) - 1 - k : k]; };
      int64_t gap = 0;
      while (gap < std::ssize(rows) &&
             std::isnan(values.data<double>()[row_at(gap) * table.width() + column]))
        ++gap;
      if (gap >= kLeastGap && gap < std::ssize(rows))
        events.add(table, column, at_end ? "ends" : "starts", row_at(gap));
    }
  }
  return std::move(events).told(table);
}

std::string stale_columns(const TableSource& table, const Array& values, std::span<const int64_t> rows) {
  ColumnEvents events;
  for (int64_t column = 0; column < table.width(); ++column) {
    const auto price = [&](int64_t k) { return values.data<double>()[rows[k] * table.width() + column]; };
    int64_t since = std::ssize(rows) - 1;
    while (since > 0 && price(since - 1) == price(since)) --since;
    if (since > 0 && std::ssize(rows) - since > kLeastStandstill)
      events.add(table, column, "last changes", rows[since]);
  }
  return std::move(events).told(table);
}

}  // namespace isokern::detail
