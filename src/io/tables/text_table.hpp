#pragma once

#include <optional>
#include <string>

#include "io/tables/header.hpp"

// Tables of numbers as editors and spreadsheets save them. Every reader of text builds on this.
namespace isokern::detail {

/// How a table is laid out, as its first lines show.
struct TextTable {
  /// Throws FormatError if the file can be read in two ways.
  TextTable(const InputFile& file, TableHints hints);

  /// The point or the comma. Where the numbers do not tell, this refuses the table and names the `remedy`.
  char decimal_mark(std::string_view remedy) const;
  /// Names a column for a message.
  std::string label(size_t column) const;

  TableHead head;
  TableHeader header;

 private:
  void use_separator(char separator);
  void settle_lone_commas();
  bool is_padded_with_tabs() const;

  bool has_lone_commas_ = false;
};

/// A place among a table's rows, which skips comments, empty rows and a footer. A copy is a bookmark.
class TableRows {
 public:
  /// Empty rows that come just before a row.
  struct Gap {
    int64_t first_blank_line = 0;
    int64_t first_line_of_cells = 0;  ///< One that has separators or quotes.
  };

  explicit TableRows(const TextTable& table);

  /// Calls `visit` with the next few rows, and stays before one for which it returns false.
  /// Returns whether there may be more to visit.
  bool visit_some(FunctionRef<bool(const Fields&)> visit);
  void visit_all(FunctionRef<bool(const Fields&)> visit);

  /// Goes to an earlier position() and line(), before any footer.
  void seek(int64_t position, int64_t line) {
    lines_.seek(position, line);
    footer_line_ = 0;
  }

  int64_t position() const { return lines_.position(); }
  int64_t footer_line() const { return footer_line_; }

  // The rest is about the row that is being visited.
  int64_t line() const { return lines_.number(); }
  std::string_view text() const { return text_; }
  const Gap& gap() const { return gap_; }
  /// Refuses a row that has more fields, or too few separators for so many.
  void expect_width(size_t width) const;
  /// None for a cell that is empty or says that its number is missing.
  std::optional<double> number_at(size_t column, char decimal_mark) const;
  [[noreturn]] void refuse(std::string_view problem) const { table_->head.refuse(line(), problem); }
  [[noreturn]] void refuse(size_t column, std::string_view problem) const;

 private:
  bool is_row(std::string_view line);
  bool is_prose() const;

  const TextTable* table_;
  TextLines lines_;
  std::string_view text_;
  Fields fields_;
  Gap gap_;
  int64_t footer_line_ = 0;
};

}  // namespace isokern::detail
