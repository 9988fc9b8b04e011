#include "io/text_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "isokern/detail/threads.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kLongestLine = 1 << 16;

/// Blanks beside a separator, and runs of them, make no empty field.
void split_at(std::string_view line, char comma, std::vector<std::string_view>& fields) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  const auto is_separator = [&](char c) { return c == comma || c == ';'; };
  const auto ends_field = [&](char c) { return is_separator(c) || is_blank(c); };
  fields.clear();
  const char* end = line.end();
  for (const char* next = std::ranges::find_if_not(line, is_blank); next < end;) {
    const char* closing = *next == '"' ? std::find(next + 1, end, '"') : end;
    const char* stop = closing < end ? closing + 1 : std::find_if(next, end, ends_field);
    const std::string_view field =
        closing < end ? std::string_view(next + 1, closing) : std::string_view(next, stop);
    fields.push_back(closing < end ? trimmed(field) : field);
    next = std::find_if_not(stop, end, is_blank);
    if (next < end && is_separator(*next)) next = std::find_if_not(next + 1, end, is_blank);
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

unsigned __int128 power_of_ten(int64_t exponent) {
  unsigned __int128 power = 1;
  for (; exponent > 0; --exponent) power *= 10;
  return power;
}

}  // namespace

TextLines::TextLines(const InputFile& file) : file_(&file) {
  std::string start(4, ' ');
  file.read_at(0, start.data(), std::ssize(start));
  if (start.find('\0') != std::string::npos)
    file.refuse("is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  if (start.starts_with("\xEF\xBB\xBF")) position_ = 3;
}

bool TextLines::visit_some(FunctionRef<bool(std::string_view)> visit) {
  InterruptScope::poll();
  std::string text(std::clamp<int64_t>(file_->size() - position_, 0, kLongestLine + 2), '\0');
  text.resize(file_->read_at(position_, text.data(), std::ssize(text)));
  const bool is_last = std::ssize(text) <= kLongestLine + 1;
  for (auto next = text.begin(); next < text.end(); ++number_) {
    const auto end = std::find_if(next, text.end(), [](char c) { return c == '\n' || c == '\r'; });
    // A line feed may follow in the next piece.
    if (!is_last && text.end() - end < 2) {
      if (next == text.begin()) refuse(fmt::format("is longer than the limit of {} bytes", kLongestLine));
      return true;
    }
    if (!visit(std::string_view(next, end))) return false;
    const int64_t length =
        end - next +
        std::min<int64_t>(text.end() - end,
                          text.end() - end >= 2 && end[0] == '\r' && end[1] == '\n' ? 2 : 1);
    position_ += length;
    next += length;
  }
  return !is_last;
}

void TextLines::refuse(std::string_view problem) const {
  file_->refuse(fmt::format("line {}: {}", number_, problem));
}

bool is_comment(std::string_view text) {
  constexpr std::array<std::string_view, 7> kErrors = {"#N/A",  "#VALUE!", "#REF!", "#DIV/0!",
                                                       "#NUM!", "#NAME?",  "#NULL!"};
  if (text.starts_with('"')) text.remove_prefix(1);
  if (!text.starts_with('#') && !text.starts_with('%')) return false;
  return std::ranges::none_of(kErrors, [&](std::string_view error) { return text.starts_with(error); });
}

char separator_of(std::string_view names) {
  for (const char separator : {';', ',', '\t'}) {
    if (trimmed(names).find(separator) != std::string_view::npos) return separator;
  }
  return 0;
}

void split_by(char separator, std::string_view line, size_t columns, std::vector<std::string_view>& fields) {
  if (separator == 0 || line.find(separator) == std::string_view::npos)
    return split_fields(line, columns, fields);
  fields.clear();
  bool in_quotes = false;
  for (size_t start = 0, end = 0; end <= line.size(); ++end) {
    if (end < line.size() && line[end] == '"') in_quotes = !in_quotes;
    if (end < line.size() && (in_quotes || line[end] != separator)) continue;
    const std::string_view field = trimmed(line.substr(start, end - start));
    const bool is_quoted = field.size() > 1 && field.front() == '"' && field.back() == '"';
    fields.push_back(is_quoted ? trimmed(field.substr(1, field.size() - 2)) : field);
    start = end + 1;
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

void split_fields(std::string_view line, size_t columns, std::vector<std::string_view>& fields) {
  split_at(line, ';', fields);
  const auto has_no_separator = [](std::string_view field) {
    return field.find(',') == std::string_view::npos ||
           (field.front() != ',' && field.back() != ',' && Decimal::parse(field));
  };
  if (fields.size() < columns ||
      !std::all_of(fields.begin(), fields.begin() + static_cast<int64_t>(columns), has_no_separator))
    split_at(line, ',', fields);
}

std::optional<Decimal> Decimal::parse(std::string_view text) {
  // Digits past these change no rounding, since halves go up.
  constexpr auto kFull = static_cast<unsigned __int128>(1e30);
  Decimal number;
  number.is_negative_ = text.starts_with('-');
  if (number.is_negative_ || text.starts_with('+')) text.remove_prefix(1);
  const auto take_digits = [&](int place) {
    const size_t count = std::ranges::find_if_not(text, is_digit) - text.begin();
    for (const char digit : text.substr(0, count)) {
      const bool fits = number.digits_ < kFull;
      if (fits) number.digits_ = 10 * number.digits_ + (digit - '0');
      number.exponent_ += place + (fits ? 0 : 1);
    }
    text.remove_prefix(count);
    return count;
  };
  size_t digits = take_digits(0);
  number.looks_integer_ = text.empty();
  if (text.starts_with('.') || text.starts_with(',')) {
    text.remove_prefix(1);
    digits += take_digits(-1);
  }
  if (digits == 0) return {};
  if (text.empty()) return number;
  if (text[0] != 'e' && text[0] != 'E') return {};
  const std::optional<int64_t> exponent = parse_integer(text.substr(text.substr(1).starts_with('+') ? 2 : 1));
  if (!exponent) return {};
  number.exponent_ += std::clamp<int64_t>(*exponent, -1'000'000, 1'000'000);
  return number;
}

std::optional<int64_t> Decimal::scaled(int power) const {
  const int64_t exponent = exponent_ + power;
  if (digits_ == 0 || exponent < -35) return 0;
  if (exponent > 18 || (exponent > 0 && digits_ > UINT64_MAX)) return {};
  const unsigned __int128 scale = power_of_ten(std::abs(exponent));
  const unsigned __int128 magnitude = exponent >= 0 ? digits_ * scale : (digits_ + scale / 2) / scale;
  if (magnitude > static_cast<uint64_t>(INT64_MAX) + (is_negative_ ? 1 : 0)) return {};
  return static_cast<int64_t>(is_negative_ ? 0 - magnitude : magnitude);
}

std::optional<int64_t> Decimal::whole() const {
  const bool has_fraction =
      digits_ != 0 && exponent_ < 0 && (exponent_ < -35 || digits_ % power_of_ten(-exponent_) != 0);
  return has_fraction ? std::nullopt : scaled(0);
}

}  // namespace isokern::detail
