#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/jit/dialect.hpp"

namespace isokern::detail::jit {

using Tokens = std::vector<std::string>;

/// The words, numbers and operators of C or WGSL, without comments.
Tokens tokenize(std::string_view text);

/// The position of the bracket that closes the one at `open`, or the end.
size_t closing(const Tokens& tokens, size_t open);

/// Between `first` and `end`.
Tokens slice(const Tokens& tokens, size_t first, size_t end);

bool is_word(std::string_view token);

/// With a statement on each line.
std::string joined(const Tokens& tokens);

/// An embedded file after its directives, with unsigned literals, braces around every branch, and the
/// loops that ask for it unrolled.
Tokens preprocess(std::string_view file, const Constants& constants);

}  // namespace isokern::detail::jit
