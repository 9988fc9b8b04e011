#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <regex>

#include "core/text.hpp"
#include "io/signals/formats.hpp"
#include "io/tables/text_table.hpp"

// Samples and taps as design programs and spreadsheets export them: one row, one column, or named columns.
namespace isokern::detail {
namespace {

/// Without the brackets of a list in a program, such as `h = {` and `};`.
std::string_view unbracketed(std::string_view line) {
  if (const size_t open = line.find_last_of("[{"); open != std::string_view::npos) {
    const std::string_view before = trimmed(line.substr(0, open));
    if (before.empty() || before.ends_with('=') || before.ends_with('(')) line.remove_prefix(open + 1);
  }
  const size_t close = line.find_first_of("]}");
  const bool ends_list = close != std::string_view::npos && line.find_first_of("[{") > close &&
                         line.find_first_not_of("]}); ", close) == std::string_view::npos;
  return ends_list ? line.substr(0, close) : line;
}

/// Refuses a header by which the numbers are not the samples themselves.
void expect_plain_samples(const TextTable& table, std::span<const double> values) {
  // std::regex recurses for each character.
  constexpr size_t kLongest = 500;
  static const std::regex of_codes(
      R"((radix|\bbase)\W*(2|8|16)\b|\b(hex|hexadecimal|binary|octal)\b|(\b|_)q(\d+\.\d+|[7-9]|[1-6]\d)\b)"
      R"(|fraction(al)? (bits|length)|(^\W*|(bit|left|right|post|define)[ _]?)shift(ed)?(\W|by)+[1-9]|(>>|<<) ?\d)");
  static const std::regex of_any(
      R"(\b(scal(e|ed|ing)|multipl(y|ied|ier)|divi(de|ded|sor))(\W|_|by|factor)*(?!1(\.0*)?\W*$)\d)"
      R"(|^(#define )?(gain|offset)\W+(?![01](\.0*)?\W*$)\d|(\bx|\*) ?(1e|10\^)-?\d)"
      R"(|(^[#% ]*|[\[(]|(values?|samples|taps|coef\w*|data|counts) ?)(x|\*|/|1/|×) ?(\d{3,}|0\.\d+|2\^-?\d+)\s*($|[\])]))"
      R"(|(^|[_\[(,;"]|[a-z] )db(fs|m)?[\])]?"?\s*($|[,;\t]))"
      R"(|\b(complex|imag|imaginary|interleaved|denominator|sos)\b)"
      R"(|^\W*(i\W+q|re\W+im|b\W+a|(mag|amp|abs)\w*\W+(phase|angle))\W*$)");
  const bool may_be_codes =
      are_whole(values) && std::ranges::any_of(values, [](double value) { return std::abs(value) > 1; });
  for (const TableHead::Line* line : table.header.lines) {
    const std::string text = folded(line->text.substr(0, kLongest));
    if (std::regex_search(text, of_any) || (may_be_codes && std::regex_search(text, of_codes))) {
      table.head.refuse(
          line->number,
          fmt::format("{} may change what the numbers mean; make them plain real samples, and take "
                      "that line out",
                      detail::quoted(line->text)));
    }
  }
}

bool names_channel(std::string_view name) {
  static const std::regex channel(R"((l|r|left|right|(ch|chan|channel|mic)[ _]?\d{1,4}))");
  return name.size() < 16 && std::regex_match(folded(name), channel);
}

/// Times, frequencies and row numbers are no channel.
bool is_axis(std::string_view name, std::span<const double> values, bool is_first) {
  if (!std::ranges::is_sorted(values) || values.front() == values.back()) return false;
  const std::string word = folded(name.substr(0, name.find_first_of(" _[(/")));
  if (is_among(word, {"", "n", "k", "i", "idx", "index", "sample", "frame", "row"}) ||
      is_among(word,
               {"t", "time", "timestamp", "s", "ms", "sec", "second", "seconds", "f", "freq", "frequency"}))
    return true;
  const bool counts = are_counted(values) && std::abs(values[0]) <= 1 &&
                      values.back() - values[0] == static_cast<double>(values.size() - 1);
  return is_first && !names_channel(name) && values.size() >= (counts ? 3 : 10);
}

class NumberList {
 public:
  explicit NumberList(const Path& path) : file_(path), table_(file_, {.strip = unbracketed}) {
    if (!table_.header.has_data) file_.refuse("holds no numbers");
    choose_columns();
    const char mark = table_.decimal_mark("write a fourth decimal, or take the grouping out");
    TableRows rows(table_);
    rows.visit_all([&](const Fields& fields) {
      take(rows, fields, mark);
      return true;
    });
    // That is how a spreadsheet saves an empty cell of a single column; but all lines may be spaced so.
    if (columns_.size() == 1 && extension_of(path) != ".txt" && gaps_ > 0 &&
        (gaps_ == 1 || gaps_ < rows_ - 1))
      table_.head.refuse(first_gap_,
                         "an empty cell stands among the samples; fill it in, or take the line out");
    expect_plain_samples(table_, values_);
    if (rows_ > 1 && columns_.size() > 1) expect_no_axis();
  }

  Array frames() const {
    const bool is_one_row = rows_ == 1 && !(is_named_ && names_channel(table_.header.names[columns_[0]]));
    const int64_t channels = is_one_row ? 1 : std::ssize(columns_);
    return Array::from(values_).reshape({std::ssize(values_) / channels, channels});
  }

 private:
  void choose_columns() {
    const TableHead& head = table_.head;
    const std::vector<std::string>& names = table_.header.names;
    const bool has_empty_columns = head.separator != kAnySeparator && names.size() > head.width() &&
                                   !is_sentence(table_.header.names_line->text, names);
    const size_t width = has_empty_columns ? names.size() : head.width();
    is_named_ = names.size() == width;
    for (size_t column = 0; column < width; ++column) {
      // A sheet's numbers need not start in its first column, and may have remarks beside them.
      const bool is_margin = columns_.empty() && (!is_named_ || names[column].empty()) &&
                             cell_at(head.body[0]->fields, column).empty();
      const bool is_remark =
          is_named_ && !head.holds_numbers(column) && std::ranges::none_of(head.body, [&](const auto* row) {
            return std::ranges::any_of(cell_at(row->fields, column), is_digit);
          });
      if (!is_margin && !is_remark) columns_.push_back(column);
    }
    if (columns_.empty()) file_.refuse("holds no numbers");
  }

  void take(const TableRows& rows, const Fields& fields, char mark) {
    if (const int64_t line = rows.gap().first_line_of_cells; line != 0 && (rows_ > 0 || is_named_))
      table_.head.refuse(line, "empty cells stand among the samples; fill them in, or take the line out");
    if (rows_ > 0 && rows.gap().first_blank_line != 0 && gaps_++ == 0)
      first_gap_ = rows.gap().first_blank_line;
    for (const size_t column : columns_) {
      const double value = rows.number_at(column, mark).value_or(NAN);
      if (const std::string_view cell = cell_at(fields, column); !std::isfinite(value))
        rows.refuse(column,
                    cell.empty() ? "the cell is empty" : detail::quoted(cell) + " is not a finite number");
      values_.push_back(value);
    }
    ++rows_;
    if (is_named_) return rows.expect_width(table_.header.names.size());
    if (fields.size() - std::ranges::count(fields, "") > columns_.size() ||
        (rows_ > 1 && columns_.size() > 1))
      rows.refuse(
          "the numbers form a table; give one row or one column, or a row of names above the channels");
  }

  void expect_no_axis() const {
    for (size_t channel = 0; channel < columns_.size(); ++channel) {
      std::vector<double> values;
      for (size_t at = channel; at < values_.size(); at += columns_.size()) values.push_back(values_[at]);
      if (!is_axis(table_.header.names[columns_[channel]], values, channel == 0)) continue;
      table_.head.refuse(
          table_.header.names_line->number,
          fmt::format("{} only rises, as times and row numbers do; take it out, or name it like ch1",
                      table_.label(columns_[channel])));
    }
  }

  InputFile file_;
  TextTable table_;
  std::vector<size_t> columns_;
  bool is_named_ = false;
  std::vector<double> values_;
  int64_t rows_ = 0;
  int64_t gaps_ = 0;
  int64_t first_gap_ = 0;
};

}  // namespace

std::unique_ptr<SignalSource> open_number_list(const Path& path) {
  return source_of(NumberList(path).frames());
}

}  // namespace isokern::detail
