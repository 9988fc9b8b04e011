#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "io/file.hpp"
#include "isokern/detail/function_ref.hpp"

// Text as lines, and lines as fields.
namespace isokern::detail {

using Fields = std::vector<std::string_view>;

/// A place among the lines of a UTF-8 file, which end in LF, CRLF or CR outside a quoted cell.
class TextLines {
 public:
  explicit TextLines(const InputFile& file);

  /// Calls `visit` with the next few lines, and stays before one for which it returns false.
  /// Returns whether there may be more to visit.
  bool visit_some(FunctionRef<bool(std::string_view)> visit);

  /// Goes to the start of a line.
  void seek(int64_t position, int64_t number) {
    position_ = position;
    number_ = number;
  }

  int64_t position() const { return position_; }
  /// Of the line that is being visited, or is next.
  int64_t number() const { return number_; }

 private:
  const InputFile* file_;
  int64_t position_ = 0;
  int64_t number_ = 1;
};

/// Whether a line starts with #, % or a code fence, and not with a cell such as #N/A or "#1".
bool is_comment(std::string_view line);

/// The separator of a table whose cells are apart by blanks, or by whatever each line has.
inline constexpr char kAnySeparator = 0;

/// Leaves out quotes, empty fields at the end, and a comment after them. Under kAnySeparator, commas are
/// part of the numbers where the line has `least` fields without them.
void split_line(char separator, std::string_view line, size_t least, Fields& fields);

inline std::string_view cell_at(const Fields& fields, size_t column) {
  return column < fields.size() ? fields[column] : std::string_view();
}

}  // namespace isokern::detail
