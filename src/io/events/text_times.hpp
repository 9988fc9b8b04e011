#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/tables/text_table.hpp"

namespace isokern::detail {

/// In lower case, and without units as in "t [ms]", "time_us" or "x (px)", or a size as in "x@640".
std::vector<std::string> without_units(std::span<const std::string> names);

/// A column of times in a text table. Its digits are converted exactly, and are never grouped.
class TextTimes {
 public:
  /// The unit is `given`, else the one in its `name` or below that, else a guess from all of the column.
  /// Knowing whether its times `are_integers` spares that pass.
  TextTimes(const TextTable& table, size_t column, std::string_view name, std::optional<int> given,
            std::optional<bool> are_integers = {});

  /// None if it is guessed.
  std::optional<int> known_unit() const { return known_; }
  bool are_integers() const { return are_integers_; }
  /// In microseconds, of the row that is being visited.
  int64_t read(const TableRows& rows, const Fields& fields) const;

 private:
  size_t column_;
  std::optional<int> known_;
  bool are_integers_;
};

}  // namespace isokern::detail
