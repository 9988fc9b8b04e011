#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/npy.hpp"
#include "io/tables/roles.hpp"

namespace isokern::detail {

/// The variables of a table in text or .npy, some rows at a time.
class TableSource {
 public:
  /// If the table has columns with all the `wanted` names, in any order and case, it reads just those. Else
  /// it reads every variable, unless only some of the names are there.
  explicit TableSource(const std::filesystem::path& path, std::span<const std::string> wanted = {},
                       std::optional<char> decimal_mark = {});
  TableSource(const TableSource&) = delete;
  TableSource& operator=(const TableSource&) = delete;

  int64_t width() const { return std::ssize(chosen_); }
  /// Empty if the table has no header.
  const std::vector<std::string>& names() const { return names_; }
  bool has_wanted_names() const { return has_wanted_names_; }
  /// What the user should know of how the table has been read so far.
  std::vector<std::string> remarks() const;

  /// Up to `most` rows in float64, with NaN for empty cells; none at the end.
  Array read(int64_t most = INT64_MAX);
  /// For each cell of the last read(), what float64 has rounded off a 64-bit integer. Empty if nothing.
  const std::vector<double>& remainders() const { return remainders_; }
  /// The share of the file that has been read.
  double progress() const;
  /// All rows from the oldest on; empty if the table has no dates. Throws FormatError if they give no order.
  std::vector<int64_t> rows_in_time_order() const;
  /// As TableReader::rows_matching().
  std::vector<int64_t> rows_matching(const TableSource& table, std::span<const int64_t> rows) const;

  /// When each of these rows is: "on 2024-01-31", or without dates "in line 12".
  std::vector<std::string> times_of(std::span<const int64_t> rows) const;

  std::string column_label(int64_t column) const { return label(chosen_[column]); }
  /// Names the file, and a row of the last read() and a column.
  std::string place(int64_t row, int64_t column) const;
  [[noreturn]] void refuse(std::string_view problem) const { file_.refuse(problem); }

 private:
  void open_text(std::span<const std::string> wanted, std::optional<char> decimal_mark);
  void choose_columns(std::span<const std::string> wanted);
  /// Whether a column is of another field than the closing price that stands for each ticker.
  bool is_other_field(size_t field) const;
  void expect_usable_names() const;
  bool has_dates() const;
  /// Of the last read().
  int64_t row_count() const { return array_ ? rows_read_ - rows_before_ : std::ssize(line_numbers_); }
  std::vector<int64_t> rows_matching_by_date(const TableSource& table, std::span<const int64_t> rows) const;
  std::string label(size_t field) const;
  /// Refuses a row of totals, weights or units.
  void expect_observation(const Fields& fields) const;
  void expect_one_currency(size_t column, std::string_view cell);
  void take_row(const Fields& fields, std::vector<double>& values);
  Array read_text(int64_t most);
  Array read_array(int64_t most);
  void note_remainder(size_t cell, double remainder);

  InputFile file_;
  std::vector<size_t> chosen_;
  std::vector<std::string> names_;
  bool has_wanted_names_ = false;
  std::vector<double> remainders_;

  std::unique_ptr<const TextTable> text_;
  std::unique_ptr<TableRows> rows_;
  char decimal_mark_ = '.';
  std::vector<ColumnRole> roles_;
  std::vector<size_t> date_fields_;
  RowNames row_names_ = RowNames::none;
  std::vector<int64_t> line_numbers_;
  std::vector<std::string> currencies_;  // The first that each chosen column has shown.
  int64_t empty_line_ = 0;               // The first row of empty cells that lay before a row.

  std::unique_ptr<NpyReader> array_;
  Array transposed_;  // All of an array that is not stored by rows.
  int64_t rows_before_ = 0;
  int64_t rows_read_ = 0;
};

}  // namespace isokern::detail
