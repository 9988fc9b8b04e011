#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.hpp"
#include "isokern/detail/function_ref.hpp"

// Tables of numbers as editors and spreadsheets save them.
namespace isokern::detail {

/// A place among the lines of a UTF-8 file, which end in LF, CRLF or CR.
class TextLines {
 public:
  explicit TextLines(const InputFile& file);

  /// Calls `visit` with the next few lines, and stays before one for which it returns false.
  /// Returns whether there may be more to visit.
  bool visit_some(FunctionRef<bool(std::string_view)> visit);

  int64_t position() const { return position_; }
  /// Of the line that is being visited, or is next.
  int64_t number() const { return number_; }
  /// Throws FormatError about that line.
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  const InputFile* file_;
  int64_t position_ = 0;
  int64_t number_ = 1;
};

/// Whether a line or its first field starts with # or %, and is no spreadsheet's error such as #N/A.
bool is_comment(std::string_view text);

/// The separator of a row of names: a semicolon, a tab or a comma, or 0 for spaces.
char separator_of(std::string_view names);

/// Splits at `separator` alone, outside quotes, and leaves out empty fields at the end. A line without it is
/// split as by split_fields.
void split_by(char separator, std::string_view line, size_t columns, std::vector<std::string_view>& fields);

/// Splits at commas, semicolons, spaces and tabs, outside quotes, and leaves out empty fields at the end.
/// Where the other separators alone give `columns` numbers, commas are decimal commas.
void split_fields(std::string_view line, size_t columns, std::vector<std::string_view>& fields);

/// A number in decimal digits, which are never rounded through a float.
class Decimal {
 public:
  static std::optional<Decimal> parse(std::string_view text);

  /// Whether it was written with no point and no exponent.
  bool looks_integer() const { return looks_integer_; }
  bool is_positive() const { return !is_negative_ && digits_ != 0; }
  /// The number times 10^power, with halves rounded away from zero; none past 64 bits.
  std::optional<int64_t> scaled(int power) const;
  /// None unless it is whole.
  std::optional<int64_t> whole() const;

 private:
  unsigned __int128 digits_ = 0;
  int64_t exponent_ = 0;
  bool is_negative_ = false;
  bool looks_integer_ = true;
};

}  // namespace isokern::detail
