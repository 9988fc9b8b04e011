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

inline bool is_comment(std::string_view line) {
  return line.starts_with('#') || line.starts_with('%') || line.starts_with("\"#") || line.starts_with("\"%");
}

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
