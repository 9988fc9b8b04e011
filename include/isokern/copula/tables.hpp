#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isokern/copula/vine.hpp"
#include "isokern/npy.hpp"

namespace isokern::detail {
class TableSource;
}

#pragma GCC visibility push(default)

// The files around a copula: tables in text or .npy, models, and plots. docs/risk.md has the forms of tables.
// A file that is written takes its place only once it is whole.
namespace isokern::copula {

enum class DecimalMark : uint8_t { point, comma };

DecimalMark parse_decimal_mark(std::string_view name);

struct TableOptions {
  /// The columns to read, in this order and in any letter case. If the table has none of these names, every
  /// column of numbers is read, but for dates and row numbers. If it lacks only some, it is refused.
  std::vector<std::string> columns{};
  /// Unless given, as the numbers show.
  std::optional<DecimalMark> decimal{};
};

/// What an empty cell does: refuse the table, drop its row, or stay as NaN.
enum class Missing : uint8_t { refuse, drop, keep };

Missing parse_missing(std::string_view name);

struct ObservationOptions {
  /// The table holds prices, and the observations are the ratios of successive ones in the order of time.
  bool returns = false;
  Missing missing = Missing::refuse;
};

/// Host tables of float64, with a row for each observation.
struct Observations {
  Array values;
  /// What to give pseudo_obs(): the values, but with the exact order of integers that float64 rounds.
  Array comparable;
  /// For each observation its row in the file's table, counted from 0; for a ratio, that of the later price.
  std::vector<int64_t> rows;
};

/// A table's columns of numbers. What is damaged, or can be read in two ways, throws FormatError.
class TableReader {
 public:
  explicit TableReader(const std::filesystem::path& path, const TableOptions& options = {});
  ~TableReader();
  TableReader(TableReader&&) noexcept;
  TableReader& operator=(TableReader&&) noexcept;

  int64_t width() const;
  /// Empty if the table has no header.
  const std::vector<std::string>& names() const;
  /// Whether these are the `columns` of the options.
  bool has_wanted_names() const;

  /// The next rows, up to `most`, in float64 and with NaN for empty cells. At the end there are none.
  Array read(int64_t most = INT64_MAX);
  /// The whole table, in place of any read(). It needs two observations, and no infinity.
  Observations observations(const ObservationOptions& options = {});
  /// For a file that goes with `table`, such as its weights: this file's row for each of the `rows` of that
  /// table's Observations. Both must have been read whole, at once. If this file has dates, they decide. Else
  /// it needs a row for each row of the table or for each observation, in the order of the table's file.
  std::vector<int64_t> rows_matching(const TableReader& table, std::span<const int64_t> rows) const;

  /// The share of the file that has been read.
  double progress() const;
  /// What a user should know of how the table has been read so far, such as the columns that were left out.
  std::vector<std::string> remarks() const;
  /// For a message: the file, and the line and the name of a cell of the last read().
  std::string place(int64_t row, int64_t column) const;
  /// Throws FormatError with the file's name and `problem`.
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  std::unique_ptr<detail::TableSource> source_;
  std::vector<std::string> remarks_;
  std::optional<int64_t> last_rows_;  // Of the last read().
};

/// Rows of float64 in a .npy file, or else as CSV with the shortest digits that read back the same.
class TableWriter {
 public:
  /// A table with these columns.
  TableWriter(const std::filesystem::path& path, const std::vector<std::string>& names);
  /// One column, whose rows come as vectors, and which a .npy file holds as one.
  static TableWriter of_vector(const std::filesystem::path& path, const std::string& name);
  ~TableWriter();
  TableWriter(TableWriter&&) noexcept;
  TableWriter& operator=(TableWriter&&) noexcept;

  void append(const Array& rows);
  /// Without this, nothing is written.
  void commit();

 private:
  TableWriter(const std::filesystem::path& path, std::span<const std::string> names, Shape row_shape);

  Shape row_shape_;
  std::unique_ptr<NpyStack> array_;
  std::unique_ptr<OutputFile> text_;
};

/// Vine::save() in steps, so that a path which cannot be written fails before a long fit.
class ModelWriter {
 public:
  /// What Vine::load() opens, and so the most that is written.
  static constexpr int64_t kMostBytes = 256 << 20;

  explicit ModelWriter(const std::filesystem::path& path);
  ~ModelWriter();
  ModelWriter(ModelWriter&&) noexcept;
  ModelWriter& operator=(ModelWriter&&) noexcept;

  /// These two are called once each, in this order.
  void write(const Vine& vine);
  void commit();

 private:
  std::unique_ptr<OutputFile> file_;
  bool is_written_ = false;
};

inline constexpr int kMostPlottedVariables = 32;

/// A PNG file with a scatter plot of each two columns: of `observed` below the diagonal, of `simulated` above
/// it, and the names on it. Both are float64 tables of numbers from 0 to 1; others, such as NaN, are left
/// out.
void save_pairs_plot(const std::filesystem::path& path, const Array& observed, const Array& simulated,
                     std::span<const std::string> names);

}  // namespace isokern::copula

#pragma GCC visibility pop
