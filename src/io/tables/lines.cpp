#include "io/tables/lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string>

#include "core/text.hpp"
#include "io/tables/cells.hpp"
#include "isokern/detail/threads.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kLongestLine = 1 << 16;
constexpr size_t kNowhere = std::string_view::npos;

size_t line_end(std::string_view text, size_t from) {
  return std::find_if(text.begin() + from, text.end(), [](char c) { return c == '\n' || c == '\r'; }) -
         text.begin();
}

int64_t line_break_bytes(std::string_view text) {
  return text.starts_with("\r\n") ? 2 : (text.empty() ? 0 : 1);
}

size_t closing_quote(std::string_view text, size_t opening) {
  size_t at = text.find('"', opening + 1);
  while (at != kNowhere && text.substr(at).starts_with("\"\"")) at = text.find('"', at + 2);
  return at;
}

/// Goes on through cells in quotes, but not from a stray quote. With `may_go_on`, the text need not be whole.
size_t end_past_quotes(std::string_view text, size_t end, bool may_go_on) {
  const auto is_border = [&](size_t at) {
    return at >= text.size() || std::string_view(",;|\t \r\n").find(text[at]) != kNowhere;
  };
  if (text.starts_with("# ") || text.starts_with("% ")) return end;
  for (size_t at = 0; (at = text.substr(0, end).find('"', at)) < end - 1; ++at) {
    if (at > 0 && !is_border(at - 1)) continue;
    at = closing_quote(text, at);
    if (at == kNowhere) return may_go_on ? text.size() : end;
    if (at > end && is_border(at + 1)) end = line_end(text, at);
  }
  return end;
}

/// Blanks beside a separator, and runs of them, make no empty field.
template <bool kAtBlanks>
void split_at(char separator, std::string_view line, Fields& fields) {
  const auto is_separator = [=](char c) { return c == separator || (kAtBlanks && c == ';'); };
  const auto is_blank = [=](char c) { return c == ' ' || (c == '\t' && separator != '\t'); };
  const auto past_blanks = [&](size_t at) {
    while (at < line.size() && is_blank(line[at])) ++at;
    return at;
  };
  fields.clear();
  for (size_t first = past_blanks(0); first < line.size();) {
    const size_t closing = line[first] == '"' ? closing_quote(line, first) : kNowhere;
    size_t stop = closing == kNowhere ? first : closing;
    while (stop < line.size() && !is_separator(line[stop]) && !(kAtBlanks && is_blank(line[stop]))) ++stop;
    size_t end = stop;
    while (end > first && is_blank(line[end - 1])) --end;
    if (closing != kNowhere && closing + 1 == end) {
      fields.push_back(trimmed(line.substr(first + 1, closing - first - 1)));
    } else {
      fields.emplace_back(line.data() + first, end - first);
    }
    first = past_blanks(stop);
    if (first < line.size() && is_separator(line[first])) first = past_blanks(first + 1);
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

/// Such as "1,2 # a note".
std::string_view before_comment(std::string_view line, char separator) {
  const size_t at = line.find("# ");
  if (at == kNowhere || line.find('"') < at || line.find(separator, at) != kNowhere) return line;
  const std::string_view before = trimmed(line.substr(0, at));
  return !before.empty() && is_digit(before.back()) && !is_digit(line[at - 1]) ? line.substr(0, at) : line;
}

bool has_no_separator(std::string_view field) {
  return field.find(',') == kNowhere ||
         (field.front() != ',' && field.back() != ',' && number_under_either_mark(field));
}

}  // namespace

TextLines::TextLines(const InputFile& file) : file_(&file) {
  std::string start(4, ' ');
  file.read_at(0, start.data(), std::ssize(start));
  if (start.find('\0') != kNowhere) file.refuse("is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  if (start.starts_with("\xEF\xBB\xBF")) position_ = 3;
}

bool TextLines::visit_some(FunctionRef<bool(std::string_view)> visit) {
  InterruptScope::poll();
  std::string piece(std::clamp<int64_t>(file_->size() - position_, 0, kLongestLine + 2), '\0');
  piece.resize(file_->read_at(position_, piece.data(), std::ssize(piece)));
  const bool is_last = std::ssize(piece) <= kLongestLine + 1;
  const bool has_quotes = piece.find('"') != kNowhere;
  for (std::string_view rest = piece; !rest.empty();) {
    const bool is_first = rest.size() == piece.size();
    const size_t first_end = line_end(rest, 0);
    const size_t end = has_quotes ? end_past_quotes(rest, first_end, !is_last && !is_first) : first_end;
    // A line feed may follow in the next piece.
    if (!is_last && rest.size() - end < 2) {
      if (!is_first) return true;
      file_->refuse(fmt::format("line {}: is longer than the limit of {} bytes", number_, kLongestLine));
    }
    if (!visit(rest.substr(0, end))) return false;
    size_t length = first_end;
    for (; length < end; ++number_) length = line_end(rest, length + line_break_bytes(rest.substr(length)));
    length += line_break_bytes(rest.substr(length));
    ++number_;
    position_ += static_cast<int64_t>(length);
    rest.remove_prefix(length);
  }
  return !is_last;
}

bool is_comment(std::string_view line) {
  if (line.empty() || is_digit(line[0])) return false;
  line = trimmed(line);
  // A spreadsheet quotes a comment that holds its separator.
  if (line.starts_with('"')) {
    const size_t closing = closing_quote(line, 0);
    if (closing == kNowhere || line.find_first_not_of(",;\t \"", closing) != kNowhere) return false;
    line = line.substr(1, closing - 1);
  }
  if (!line.starts_with('#')) return line.starts_with('%') || line.starts_with("```");
  const std::string_view cell = line.substr(0, line.find_first_of(",;|\t "));
  // A run of # is a number too wide for its cell, unless it heads or rules off a comment.
  const bool is_rule = cell.find_first_not_of('#') == kNowhere && (cell == line || line[cell.size()] == ' ');
  return is_rule || !is_spreadsheet_error(cell);
}

void split_line(char separator, std::string_view line, size_t least, Fields& fields) {
  line = before_comment(line, separator);
  if (separator != kAnySeparator) return split_at<false>(separator, line, fields);
  split_at<true>(';', line, fields);
  if (line.find(',') == kNowhere) return;
  if (fields.size() < least || !std::ranges::all_of(std::span(fields).first(least), has_no_separator))
    split_at<true>(',', line, fields);
}

}  // namespace isokern::detail
