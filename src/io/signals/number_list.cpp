#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/text.hpp"
#include "io/signals/formats.hpp"
#include "io/text_rows.hpp"

// Taps as design programs and spreadsheets export them: one row or one column, perhaps under a title.
namespace isokern::detail {
namespace {

bool is_number(std::string_view field) { return Decimal::parse(field).has_value(); }

/// A damaged number is no title, or the first tap would go missing unnoticed.
bool is_word(std::string_view field) {
  const std::string word = folded(field);
  return word.find_first_of("0123456789+-.#") != 0 && !word.empty() && word != "nan" && word != "inf" &&
         word != "na" && word != "n/a" && !word.starts_with("\u2212");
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
    split_fields(line, 1, fields);
    while (!fields.empty() && fields.front().empty()) fields.erase(fields.begin());
    if (fields.empty() || is_comment(fields[0])) return;
    if (values_.empty() && (is_word(fields[0]) || std::ranges::count_if(fields, is_word) >
                                                      std::ranges::count_if(fields, is_number) / 2))
      return;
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
    double value = 0;
    if (!is_number(field) ||
        std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc())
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
  return source_of(NumberList(InputFile(path)).frames(), {});
}

}  // namespace isokern::detail
