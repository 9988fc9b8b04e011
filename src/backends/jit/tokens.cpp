#include "backends/jit/tokens.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace isokern::detail::jit {
namespace {

constexpr std::array<std::string_view, 19> kLongOperators = {
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "++",  "--",  "+=", "-=", "*=", "/=", "&=", "|=", "^="};

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0;
}

/// Block comments nest, as in WGSL.
size_t comment_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (!text.starts_with("/*")) return 0;
  size_t length = 2;
  for (int depth = 1; depth > 0 && length < text.size();) {
    const std::string_view pair = text.substr(length, 2);
    const int change = pair == "/*" ? 1 : (pair == "*/" ? -1 : 0);
    depth += change;
    length += change != 0 ? 2 : 1;
  }
  return length;
}

size_t token_length(std::string_view text) {
  if (is_word_character(text[0])) {
    const bool number = !is_word(text);
    const size_t length =
        std::ranges::find_if(text, [&](char c) { return !is_word_character(c) && (!number || c != '.'); }) -
        text.begin();
    // The sign of an exponent belongs to its number.
    const std::string_view rest = text.substr(length - 1);
    const bool is_fraction = text.substr(0, length).find('.') != std::string_view::npos;
    if (!is_fraction || rest.size() < 3 || !(rest.starts_with("e-") || rest.starts_with("e+"))) return length;
    return std::min(text.find_first_not_of("0123456789", length + 1), text.size());
  }
  const auto* found =
      std::ranges::find_if(kLongOperators, [&](std::string_view op) { return text.starts_with(op); });
  return found != kLongOperators.end() ? found->size() : 1;
}

}  // namespace

bool is_word(std::string_view token) {
  return is_word_character(token[0]) && std::isdigit(static_cast<unsigned char>(token[0])) == 0;
}

Tokens tokenize(std::string_view text) {
  Tokens tokens;
  while (!text.empty()) {
    size_t length = std::isspace(static_cast<unsigned char>(text[0])) != 0 ? 1 : comment_length(text);
    if (length == 0) {
      length = token_length(text);
      tokens.emplace_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

size_t closing(const Tokens& tokens, size_t open) {
  int depth = 0;
  for (size_t i = open; i < tokens.size(); ++i) {
    const char c = tokens[i][0];
    if (c == '(' || c == '[' || c == '{') ++depth;
    if ((c == ')' || c == ']' || c == '}') && --depth == 0) return i;
  }
  return tokens.size();
}

Tokens slice(const Tokens& tokens, size_t first, size_t end) {
  return {tokens.begin() + static_cast<ptrdiff_t>(first), tokens.begin() + static_cast<ptrdiff_t>(end)};
}

std::string joined(const Tokens& tokens) {
  std::string text;
  for (const std::string& token : tokens) {
    text += token;
    text += token == ";" || token == "{" || token == "}" ? '\n' : ' ';
  }
  return text;
}

}  // namespace isokern::detail::jit
