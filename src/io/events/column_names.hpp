#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isokern::detail {

/// A line of text, taken as the names of columns.
struct ColumnNames {
  explicit ColumnNames(std::string_view line);

  char separator;
  /// In lower case, and without their units.
  std::vector<std::string> names;
  /// As in "t [ms]" or "time_us".
  std::optional<int> time_unit;
};

}  // namespace isokern::detail
