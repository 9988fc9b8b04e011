#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.hpp"
#include "io/tables/cells.hpp"

namespace isokern::detail {

using Fields = std::vector<std::string_view>;

/// Whether a line is a comment.
bool is_remark(std::string_view line);

/// None for a blank line or a comment. Empty fields at the end are left out. A `separator` of 0 means blanks.
void split_row(char separator, std::string_view line, Fields& fields);

inline std::string_view cell_at(const Fields& fields, size_t column) {
  return column < fields.size() ? fields[column] : std::string_view();
}

/// The first lines of a text table, cut into fields, and what each column mostly holds.
struct TableHead {
  struct Line {
    int64_t number;
    std::string text;
    Fields fields{};
  };

  explicit TableHead(const InputFile& input);
  TableHead(const TableHead&) = delete;
  TableHead& operator=(const TableHead&) = delete;

  bool holds_numbers(size_t column) const { return kinds[column] == CellKind::number; }
  /// Those of a column from a line on, under either decimal mark.
  std::vector<double> numbers_in(size_t column, int64_t first_line) const;
  /// The later rows, which are past any title and header.
  std::span<const Line* const> body() const { return std::span(rows).subspan(rows.size() / 2); }

  const InputFile& file;
  std::vector<Line> lines;
  std::vector<const Line*> rows;  ///< The lines that are no comments.
  char separator = 0;
  std::vector<CellKind> kinds;  ///< Each is `number`, `date` or `word`.
};

bool are_whole(std::span<const double> numbers);

/// Whether they are whole, and each above the one before or each below.
bool are_counted(std::span<const double> numbers);

}  // namespace isokern::detail
