#include "backends/jit/tokens.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/text.hpp"

namespace isokern::detail::jit {
namespace {

constexpr std::array<std::string_view, 20> kLongOperators = {
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "++",  "--",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="};

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0;
}

/// WGSL's block comments nest.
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

/// As C takes it: with its point, separators, suffix and the sign of its exponent.
size_t number_length(std::string_view text) {
  size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool follows_exponent = std::string_view("eEpP").find(text[length - 1]) != std::string_view::npos;
    if (!is_word_character(c) && c != '.' && c != '\'' && !(follows_exponent && (c == '+' || c == '-')))
      break;
  }
  return length;
}

}  // namespace

bool is_word(std::string_view token) { return is_word_character(token[0]) && !is_digit(token[0]); }

bool is_number(std::string_view token) {
  return is_digit(token[0]) || (token[0] == '.' && token.size() > 1 && is_digit(token[1]));
}

size_t token_length(std::string_view text) {
  if (is_number(text)) return number_length(text);
  if (is_word(text)) return std::ranges::find_if_not(text, is_word_character) - text.begin();
  const auto* found =
      std::ranges::find_if(kLongOperators, [&](std::string_view op) { return text.starts_with(op); });
  return found != kLongOperators.end() ? found->size() : 1;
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

std::string joined(const Tokens& tokens) {
  std::string text;
  for (const std::string& token : tokens) {
    text += token;
    text += token == ";" || token == "{" || token == "}" ? '\n' : ' ';
  }
  return text;
}

}  // namespace isokern::detail::jit
