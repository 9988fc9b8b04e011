#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/npy.hpp"
#include "io/tables/dates.hpp"
#include "io/tables/layout.hpp"
#include "io/text_rows.hpp"

namespace isokern::detail {

/// The variables of a table in text or .npy, some rows at a time.
class TableReader {
 public:
  /// If the table has columns with all the `wanted` names, in any order and case, it reads just those. Else
  /// it reads every variable, unless only some of the names are there.
  explicit TableReader(const std::filesystem::path& path, std::span<const std::string> wanted = {},
                       std::optional<char> decimal_mark = {});
  TableReader(const TableReader&) = delete;
  TableReader& operator=(const TableReader&) = delete;

  int64_t width() const { return std::ssize(chosen_); }
  /// Empty if the table has no header.
  const std::vector<std::string>& names() const { return names_; }
  bool has_wanted_names() const { return has_wanted_names_; }
  /// What the user should know of how the table has been read so far.
  std::vector<std::string> remarks() const;

  /// Up to `most` rows in float64, with NaN for empty cells; none at the end.
  Array read(int64_t most = INT64_MAX);
  /// The share of the file that has been read.
  double progress() const;
  /// Of the rows so far; null if the table has no dates.
  const Chronology* chronology() const { return date_field_ ? &chronology_ : nullptr; }

  std::string column_label(int64_t column) const { return label(chosen_[column]); }
  /// Names the file, and a row of the last read() and a column.
  std::string place(int64_t row, int64_t column) const;
  [[noreturn]] void refuse(std::string_view problem) const { file_.refuse(problem); }

 private:
  void choose_columns(std::span<const std::string> wanted);
  std::string label(size_t field) const;
  void take_row(std::string_view line, std::vector<double>& values);
  void expect_shape(std::string_view line);
  void expect_usable_names() const;
  Array read_array(int64_t most);

  InputFile file_;
  TableLayout layout_;
  std::vector<size_t> chosen_;
  std::vector<std::string> names_;
  bool has_wanted_names_ = false;

  std::unique_ptr<TextLines> lines_;
  std::vector<std::string_view> fields_;
  std::vector<int64_t> line_numbers_;
  std::optional<size_t> date_field_;
  Chronology chronology_;
  // The first line of each kind since the latest row, and the first row of empty cells that lay between rows.
  int64_t footer_line_ = 0;
  int64_t empty_line_ = 0;
  int64_t inner_empty_line_ = 0;

  std::unique_ptr<NpyReader> array_;
  Array transposed_;  // All of an array that is not stored by rows.
  int64_t rows_before_ = 0;
  int64_t rows_read_ = 0;
};

}  // namespace isokern::detail
