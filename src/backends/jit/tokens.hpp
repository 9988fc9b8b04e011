#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace isokern::detail::jit {

using Tokens = std::vector<std::string>;

/// Of the word, number or operator that `text` starts with.
size_t token_length(std::string_view text);

/// The words, numbers and operators of WGSL, without comments.
Tokens tokenize(std::string_view text);

bool is_word(std::string_view token);
bool is_number(std::string_view token);

/// The position of the bracket that closes the one at `open`, or the end.
template <class List>
size_t closing(const List& tokens, size_t open) {
  int depth = 0;
  for (size_t i = open; i < tokens.size(); ++i) {
    const char c = std::string_view(tokens[i])[0];
    if (c == '(' || c == '[' || c == '{') ++depth;
    if ((c == ')' || c == ']' || c == '}') && --depth == 0) return i;
  }
  return tokens.size();
}

/// Between `first` and `end`.
template <class List>
List slice(const List& tokens, size_t first, size_t end) {
  return {tokens.begin() + static_cast<ptrdiff_t>(first), tokens.begin() + static_cast<ptrdiff_t>(end)};
}

/// With a statement on each line.
std::string joined(const Tokens& tokens);

}  // namespace isokern::detail::jit
