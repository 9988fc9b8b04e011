#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "io/signals/formats.hpp"
#include "io/text_rows.hpp"

// Taps as design programs and spreadsheets export them: one row or one column, perhaps under a title.
namespace isokern::detail {
namespace {

// The first two of its three bytes.
constexpr std::string_view kFullWidthDigit = "\xEF\xBC";

bool is_number(std::string_view field) { return Decimal::parse(field).has_value(); }

/// A damaged number is no title, or the first tap would go missing unnoticed.
bool is_word(std::string_view field) {
  const std::string word = folded(field);
  const bool has_fraction = std::ranges::adjacent_find(word, [](char a, char b) {
                              return a == '.' && b >= '0' && b <= '9';
                            }) != word.end();
  const bool starts_with_letter =
      !word.empty() && ((word[0] >= 'a' && word[0] <= 'z') || (word[0] & 0x80) != 0);
  return starts_with_letter && !has_fraction && word != "nan" && word != "inf" && word != "infinity" &&
         word != "na" && word != "n/a" && !word.starts_with("\u2212") && !word.starts_with(kFullWidthDigit);
}

bool is_title(const std::vector<std::string_view>& fields) {
  const auto is_fraction = [](std::string_view field) { return is_number(field) && !parse_integer(field); };
  const auto words = std::ranges::count_if(fields, is_word);
  return words > std::ranges::count_if(fields, is_fraction) &&
         3 * words > std::ranges::count_if(fields, is_number);
}

/// Without the brackets of a list in a program, such as `h = {` and `};`.
std::string_view unbracketed(std::string_view line) {
  if (const size_t open = line.find_last_of("[{"); open != std::string_view::npos) {
    const std::string_view before = trimmed(line.substr(0, open));
    if (before.empty() || before.ends_with('=') || before.ends_with('(')) line.remove_prefix(open + 1);
  }
  const size_t close = line.find_first_of("]}");
  return close != std::string_view::npos && line.find_first_not_of("]}); ", close) == std::string_view::npos
             ? line.substr(0, close)
             : line;
}

class NumberList {
 public:
  explicit NumberList(const InputFile& file) : lines_(file) {
    while (lines_.visit_some([&](std::string_view line) {
      take(line);
      return true;
    })) {
    }
    if (values_.empty()) file.refuse("holds no numbers");
    if (may_be_two_columns_ && rows_ > 0)
      file.refuse("has commas that may be decimal commas or separators; write decimal points");
  }

  Array frames() const { return Array::from(values_).reshape({std::ssize(values_), 1}); }

 private:
  void take(std::string_view line) {
    std::vector<std::string_view> fields;
    if (is_comment(trimmed(line))) return;
    split_fields(unbracketed(line), 1, fields);
    while (!fields.empty() && fields.front().empty()) fields.erase(fields.begin());
    if (fields.empty() || is_comment(fields[0])) return;
    if (values_.empty() && is_title(fields)) return;
    if (rows_ > 0 && (fields.size() > 1 || std::ssize(values_) > rows_))
      lines_.refuse("the numbers form a table; give them as one row or one column");
    // Such as "1,5" alone, or a column of "0,3", "1,8" and "2,3" whose first parts count the rows.
    const size_t comma = fields[0].find(',');
    const int64_t before = parse_integer(fields[0].substr(0, comma)).value_or(0);
    if (rows_ == 0) first_count_ = before;
    may_be_two_columns_ = may_be_two_columns_ && fields.size() == 1 && comma != std::string_view::npos &&
                          before - rows_ == first_count_;
    for (const std::string_view field : fields) values_.push_back(value_of(field));
    ++rows_;
  }

  double value_of(std::string_view field) const {
    std::string digits(field.substr(field.starts_with('+') ? 1 : 0));
    std::ranges::replace(digits, ',', '.');
    const double value = parse_number<double>(digits).value_or(NAN);
    if (!is_number(field) || std::isnan(value))
      lines_.refuse(fmt::format("{} is not a number", detail::quoted(field)));
    return value;
  }

  TextLines lines_;
  std::vector<double> values_;
  int64_t rows_ = 0;
  int64_t first_count_ = 0;
  bool may_be_two_columns_ = true;
};

}  // namespace

std::unique_ptr<SignalSource> open_number_list(const Path& path) {
  return source_of(NumberList(InputFile(path)).frames());
}

}  // namespace isokern::detail
