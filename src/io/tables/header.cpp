#include "io/tables/header.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/text.hpp"
#include "io/tables/levels.hpp"

namespace isokern::detail {
namespace {

using Line = TableHead::Line;
using Names = std::vector<std::string>;

std::string name_in(std::string_view field) {
  // An apostrophe keeps a spreadsheet from taking a name for a formula.
  if (field.size() > 1 && field[0] == '\'' &&
      std::string_view("=+-@").find(field[1]) != std::string_view::npos)
    field.remove_prefix(1);
  std::string name(field);
  for (const std::string_view pair : {"\"\"", "\r\n"}) {
    for (size_t at = 0; (at = name.find(pair, at)) != std::string::npos; ++at) name.erase(at, 1);
  }
  return name;
}

bool is_number(std::string_view cell) { return number_under_either_mark(cell).has_value(); }

bool is_plural(std::string_view name) {
  return name.size() > 3 && name.ends_with('s') && !name.ends_with("ss") &&
         !is_among(folded(name), {"dates", "times"});
}

/// Of the cells that lie in columns of numbers.
struct CellCounts {
  CellCounts(const TableHead& head, const Fields& fields) {
    for (size_t column = 0; column < fields.size(); ++column) {
      if (!head.holds_numbers(column) || fields[column].empty()) continue;
      const bool is_title =
          fields.size() == 1 && !is_digit(fields[0][0]) && fields[0].find(' ') != std::string_view::npos;
      const CellKind kind = is_title && !is_number(fields[0]) ? CellKind::word : kind_of_cell(fields[column]);
      words += kind == CellKind::word || kind == CellKind::date;
      numbers += kind == CellKind::number || kind == CellKind::missing;
      garbled += kind == CellKind::garbled;
      fractions += kind == CellKind::number && !parse_integer(fields[column]);
    }
  }

  int words = 0;
  int numbers = 0;
  int garbled = 0;
  int fractions = 0;
};

class HeaderSearch {
 public:
  explicit HeaderSearch(const TableHead& head) : head_(head) { known_ = known_header(); }

  TableHeader run() {
    TableHeader header;
    for (const Line& line : head_.lines) {
      if (is_comment(line.text)) {
        consider_comment(line);
      } else if (line.number <= known_.number()) {
        is_named_ = true;
      } else if (is_data(line)) {
        header.has_data = true;
        break;
      } else {
        consider_title(line);
      }
      header.lines.push_back(&line);
    }
    // Between blanks any sentence looks like names, so there the last is the likeliest.
    if (head_.separator == kAnySeparator) std::ranges::reverse(candidates_);
    header.has_rivals = known_.line == nullptr && candidates_.size() > 1;
    const Candidate best = known_.line != nullptr ? known_ : likeliest();
    header.names = best.names;
    header.names_line = best.line;
    return header;
  }

 private:
  struct Candidate {
    const Line* line = nullptr;
    Names names{};

    int64_t number() const { return line != nullptr ? line->number : 0; }
  };

  /// Units and codes come below the names, and sentences above.
  Candidate likeliest() const {
    const auto is_terse = [](const Candidate& each) {
      return each.line->text.find(", ") == std::string::npos;
    };
    return candidates_.empty() ? last_resort_ : std::ranges::max(candidates_, {}, is_terse);
  }

  bool are_known(const Names& names) const {
    return head_.hints.knows_names && head_.hints.knows_names(names);
  }

  /// A row of names that the reader knows, even if they are numbers or have another separator.
  Candidate known_header() const {
    for (const Line* row : head_.rows) {
      Names names = aligned(names_in(head_.separator, row->text));
      const bool is_loose = head_.separator == kAnySeparator || (names.size() == 1 && !are_known(names));
      if (is_loose) names = aligned(loose_names_in(row->text));
      if (are_known(names) && (!is_loose || names.size() <= head_.width())) return {row, names};
      const bool is_whole_row = row->fields.size() >= head_.width();
      if (const CellCounts counts(head_, row->fields);
          is_whole_row && counts.numbers > 0 && counts.words == 0)
        break;
    }
    return {};
  }

  /// NumPy writes its header as a comment, and a name such as %chg or #trades makes a header look like one.
  void consider_comment(const Line& line) {
    const std::string_view whole = trimmed(line.text);
    const std::string_view text = trimmed(whole.substr(1));
    Names names = names_in(head_.separator, text);
    const bool has_separator = head_.separator != kAnySeparator && names.size() > 1;
    if (names.size() == 1) names = loose_names_in(text);
    if (names.empty() || names.size() != head_.width() || (whole[0] != '#' && whole[0] != '%')) return;
    if (std::ranges::any_of(names, [](const std::string& name) { return name.ends_with(':'); })) return;
    if (are_known(names)) {
      candidates_ = {{&line, names}};
    } else if (!is_sentence(text, names) && !number_in(names.back(), '.')) {
      const bool is_attached = whole.size() == text.size() + 1;
      const bool is_percent = is_attached || is_among(folded(names[0]), {"chg", "change", "return", "ret"});
      const bool is_count =
          names[0].starts_with("of ") || (is_attached && head_.hints.is_data_frame && is_plural(names[0]));
      const bool is_sign = whole[0] == '%' ? is_percent : is_count || names.back().starts_with('#');
      if (is_sign) names[0].insert(0, whole.substr(0, whole.size() - text.size()));
      last_resort_ = {&line, names};
      if (is_sign && has_separator) candidates_.push_back(last_resort_);
    }
  }

  void consider_title(const Line& line) {
    Candidate title{&line, aligned(names_in(head_.separator, line.text))};
    // Names may have another separator than the numbers.
    if (const Names loose = loose_names_in(line.text);
        line.fields.size() == 1 && line.text.find(' ') == std::string::npos && !loose.empty() &&
        kind_of_cell(loose.back()) == CellKind::word && loose.size() == head_.width())
      title.names = loose;
    if (title.names.size() >= head_.width()) last_resort_ = title;
    if (!could_name_columns(title.names)) return;
    candidates_.push_back(title);
    is_named_ |=
        title.names.size() == head_.width() || (head_.separator != kAnySeparator && head_.width() > 1);
  }

  /// R writes no name above its row names.
  Names aligned(Names names) const {
    if (!head_.hints.is_data_frame || names.size() + 1 != head_.width()) return names;
    const Line& row = *head_.body.front();
    if (!head_.holds_numbers(0) || (row.text.starts_with('"') && !row.text.ends_with('"')) ||
        (head_.body.size() > 2 && are_counted(head_.numbers_in(0, row.number))))
      names.insert(names.begin(), "");
    return names;
  }

  bool could_name_columns(const Names& names) const {
    std::set<std::string_view> seen;
    for (size_t column = 0; column < head_.width(); ++column) {
      if (column >= names.size() || (head_.holds_numbers(column) && !seen.insert(names[column]).second))
        return false;
    }
    return true;
  }

  /// A damaged row of numbers is no title or header, or it would go missing unnoticed.
  bool is_data(const Line& line) const {
    const Fields& fields = line.fields;
    // Such as dashes for units. A row of a table with dates would have its date.
    if (head_.hints.is_data_frame && std::ranges::count(head_.kinds, CellKind::date) > 0 &&
        std::ranges::count(fields, CellKind::missing, kind_of_cell) == std::ssize(fields))
      return false;
    for (size_t column = 0; column < std::min(fields.size(), head_.width()); ++column) {
      if (head_.kinds[column] == CellKind::date &&
          is_named_ == (kind_of_cell(fields[column]) == CellKind::date))
        return is_named_;
    }
    const CellCounts counts(head_, fields);
    const bool is_full = fields.size() == head_.width();
    if (is_named_ && counts.numbers > 0) {
      // Between blanks, "order 31" may be a second title, but not if it could be a row.
      if (is_full || known_.line != nullptr || head_.separator != kAnySeparator) return true;
      if (counts.numbers >= counts.words && !fields[0].ends_with(':') &&
          are_whole(head_.numbers_in(0, line.number)))
        return true;
    }
    if (counts.words > 0) return outweigh_words(counts, fields);
    // A year or a sensor's size is a title.
    if (fields.size() < std::min({head_.hints.least_columns, head_.width(), size_t{3}}))
      return counts.fractions > 0 || (counts.numbers > 0 && !parse_integer(fields[0]));
    if (!head_.hints.is_data_frame) return counts.numbers + counts.garbled > 0;
    return counts.numbers > 0 && !is_numbered_header(line);
  }

  bool outweigh_words(const CellCounts& counts, const Fields& fields) const {
    const bool is_half = counts.numbers >= counts.words;
    if (head_.hints.is_data_frame)
      return is_half && counts.fractions > 0 && (fields.size() == head_.width() || is_named_);
    const auto leading = std::ranges::find_if_not(fields, is_number) - fields.begin();
    // A note may follow a row's numbers.
    if (leading > 1 || (leading == 1 && is_half && fields.size() <= head_.width())) return true;
    return fields.size() >= head_.width() &&
           (counts.fractions >= counts.words || counts.numbers >= 3 * counts.words);
  }

  /// Whether whole numbers above columns of fractions are the columns' names.
  bool is_numbered_header(const Line& line) const {
    if (!could_name_columns(names_in(head_.separator, line.text)) || &line == head_.rows.back()) return false;
    std::vector<int64_t> names;
    bool fits_below = false;
    for (size_t column = line.fields[0].empty() ? 1 : 0; column < head_.kinds.size(); ++column) {
      if (!head_.holds_numbers(column)) continue;
      const auto name = parse_integer(line.fields[column]);
      const std::vector<double> values = head_.numbers_in(column, line.number + 1);
      if (!name || are_whole(values)) return false;
      const auto [low, high] = std::ranges::minmax(values);
      const double margin = high - low + std::abs(high) / 2;
      fits_below |= static_cast<double>(*name) >= low - margin && static_cast<double>(*name) <= high + margin;
      names.push_back(*name);
    }
    if (names.empty()) return false;
    const bool counts_up =
        (names[0] == 0 || names[0] == 1) &&
        std::ranges::adjacent_find(names, [](int64_t a, int64_t b) { return b - 1 != a; }) == names.end();
    const bool is_quoted = line.text.starts_with('"') && !head_.rows.back()->text.ends_with('"');
    if (is_quoted || line.fields[0].empty() || (counts_up && names.size() > 2)) return true;
    const bool are_years = names.size() > 1 && names.front() >= 1900 && names.back() <= 2200 &&
                           std::ranges::adjacent_find(names, std::greater_equal()) == names.end();
    if (fits_below && !counts_up && !are_years) return false;
    head_.refuse(line.number,
                 "these may be numbers or the columns' names; put names in quotes, or write numbers with a "
                 "decimal point");
  }

  const TableHead& head_;
  Candidate known_;
  std::vector<Candidate> candidates_;
  Candidate last_resort_;  // A comment, or names that repeat.
  bool is_named_ = false;
};

}  // namespace

TableHeader header_of(const TableHead& head) {
  TableHeader header = HeaderSearch(head).run();
  if (head.hints.is_data_frame) join_levels(head, header);
  return header;
}

bool is_sentence(std::string_view text, std::span<const std::string> names) {
  return text.find(", ") != std::string_view::npos && std::ranges::any_of(names, [](const std::string& name) {
           return name.find(' ') != std::string::npos;
         });
}

std::vector<std::string> names_in(char separator, std::string_view text) {
  if (separator == kAnySeparator) return loose_names_in(text);
  Fields fields;
  split_line(separator, text, 0, fields);
  Names names(fields.size());
  std::ranges::transform(fields, names.begin(), name_in);
  return names;
}

std::vector<std::string> loose_names_in(std::string_view text) {
  Fields fields;
  split_line(kAnySeparator, text, SIZE_MAX, fields);
  Names names;
  for (const std::string_view field : fields) {
    if (!names.empty() && (field.starts_with('(') || field.starts_with('['))) {
      (names.back() += ' ') += field;
    } else {
      names.push_back(name_in(field));
    }
  }
  return names;
}

}  // namespace isokern::detail
