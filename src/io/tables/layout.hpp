#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/file.hpp"

namespace isokern::detail {

enum class ColumnRole : uint8_t {
  variable,
  counted_variable,  ///< Of whole numbers that only rise or only fall, and so perhaps no variable.
  date,
  numbered_date,
  label,  ///< Row numbers too.
};

/// How a text table is laid out, as its first lines show.
struct TableLayout {
  char separator = 0;  ///< 0 for blanks.
  char decimal_mark = '.';
  int64_t first_line = 0;       ///< Of the data.
  int64_t doubtful_header = 0;  ///< Its line, if others could have been taken for it.
  /// One of each for every field of a row. The names are empty if there is no header.
  std::vector<std::string> names;
  std::vector<ColumnRole> roles;
};

/// Throws FormatError if the file has no table, or can be read in two ways.
TableLayout layout_of(const InputFile& file, std::span<const std::string> expected_names,
                      std::optional<char> decimal_mark);

}  // namespace isokern::detail
