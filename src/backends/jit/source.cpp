#include "backends/jit/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "isokern/error.hpp"

namespace isokern::detail::jit {
namespace {

bool is_space(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }

/// Of a backslash and the line break after it, or 0.
size_t splice_length(std::string_view text) {
  if (!text.starts_with('\\')) return 0;
  const size_t end = text.find_first_not_of(" \t\r", 1);
  return end != std::string_view::npos && text[end] == '\n' ? end + 1 : 0;
}

/// Of the space, splice or comment that `text` starts with: 0 if none, and npos if it has no end.
size_t gap_length(std::string_view text) {
  if (text.starts_with("/*")) {
    const size_t end = text.find("*/", 2);
    return end != std::string_view::npos ? end + 2 : end;
  }
  if (!text.starts_with("//")) return is_space(text[0]) ? 1 : splice_length(text);
  size_t length = 2;
  while (length < text.size() && text[length] != '\n')
    length += std::max<size_t>(splice_length(text.substr(length)), 1);
  return length;
}

size_t quoted_length(std::string_view text) {
  return std::min(text.find_first_of("\"\n", 1), text.size() - 1) + 1;
}

}  // namespace

void refuse_at(const Token& token, std::string_view reason) {
  throw BackendError(fmt::format("{}: {}", token.place, reason));
}

const Token& expect(const Source& source, size_t i, std::string_view wanted) {
  if (i >= source.size()) refuse_at(source.back(), fmt::format("more must follow {}", source.back().text));
  if (!wanted.empty() && source[i] != wanted)
    refuse_at(source[i], fmt::format("expected {}, not {}", wanted, source[i].text));
  return source[i];
}

std::vector<Source> lines_of(std::string_view file, std::string_view text) {
  std::vector<Source> lines(1);
  int64_t line = 1;
  bool follows_space = true;
  bool follows_splice = false;
  const auto token = [&](size_t length) {
    return Token{std::string(text.substr(0, length)), fmt::format("{}:{}", file, line), follows_space};
  };
  while (!text.empty()) {
    size_t length = gap_length(text);
    if (length == std::string_view::npos) refuse_at(token(2), "this comment has no end");
    if (length == 0) {
      length = text[0] == '"' ? quoted_length(text) : token_length(text);
      if (follows_splice && !follows_space)
        refuse_at(token(length), "put a space before the backslash above");
      lines.back().push_back(token(length));
      follows_space = false;
    } else if (text[0] != '\\') {
      follows_space = true;
    }
    follows_splice = text[0] == '\\';
    if (text[0] == '\n' && !lines.back().empty()) lines.emplace_back();
    line += std::ranges::count(text.substr(0, length), '\n');
    text.remove_prefix(length);
  }
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

}  // namespace isokern::detail::jit
