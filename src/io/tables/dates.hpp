#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace isokern::detail {

/// Whether the cell is a date or a time of day in some common spelling, other than a bare number.
bool is_date(std::string_view cell);

/// Follows a column of dates, under each order of year, month and day that they allow.
class Chronology {
 public:
  enum class Direction : uint8_t { forwards, backwards, unknown };

  /// Takes a date, or a number that grows with time.
  void add(std::string_view cell, int64_t line);

  Direction direction() const;
  /// A line whose date goes against the others' direction, or 0.
  int64_t stray_line() const;

 private:
  using Moment = std::array<double, 2>;

  struct Reading {
    bool is_possible = true;
    std::optional<Moment> latest;
    std::array<int64_t, 2> steps{};  ///< Forwards and backwards.
    std::array<int64_t, 2> first_line{};

    size_t rarer() const { return steps[1] <= steps[0] ? 1 : 0; }
  };

  /// The possible one with the fewest strays, unless another is as good and runs the other way.
  const Reading* likeliest() const;

  std::array<Reading, 3> readings_;
};

}  // namespace isokern::detail
