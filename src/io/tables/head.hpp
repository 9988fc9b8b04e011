#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/tables/cells.hpp"
#include "io/tables/lines.hpp"

namespace isokern::detail {

/// What a reader knows of its tables beforehand.
struct TableHints {
  size_t least_columns = 1;
  /// Whether these are surely the columns' names.
  std::function<bool(std::span<const std::string>)> knows_names{};
  /// As from R or pandas: names may be numbers, and the rows' own names may have none above them.
  bool is_data_frame = false;
  /// Takes what is no part of the table off a line.
  std::string_view (*strip)(std::string_view) = nullptr;
};

/// The first lines of a text table, cut into fields, and what each column mostly holds.
struct TableHead {
  struct Line {
    int64_t number;
    std::string text;
    Fields fields{};  ///< None for a comment.
  };

  TableHead(const InputFile& input, TableHints given);
  TableHead(const TableHead&) = delete;
  TableHead& operator=(const TableHead&) = delete;

  /// Cuts the lines again.
  void use_separator(char chosen);
  /// Cuts any line of the table.
  void split(std::string_view line, Fields& fields) const;

  size_t width() const { return kinds.size(); }
  bool holds_numbers(size_t column) const { return column >= width() || kinds[column] == CellKind::number; }
  /// Those of a column from a line on, under either decimal mark.
  std::vector<double> numbers_in(size_t column, int64_t first_line) const;
  /// Throws FormatError.
  [[noreturn]] void refuse(int64_t line, std::string_view problem) const;

  const InputFile& file;
  TableHints hints;
  std::vector<Line> lines;
  std::vector<const Line*> rows;      ///< The lines that are no comments.
  std::span<const Line* const> body;  ///< The later rows, which are past any title and header.
  char separator = kAnySeparator;
  std::vector<CellKind> kinds;  ///< Each is `number`, `date` or `word`.
};

bool are_whole(std::span<const double> numbers);

/// Whether they are whole, and each above the one before or each below.
bool are_counted(std::span<const double> numbers);

}  // namespace isokern::detail
