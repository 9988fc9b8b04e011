#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/jit/dialect.hpp"
#include "backends/jit/tokens.hpp"
#include "isokern/detail/function_ref.hpp"

// The dialect on its way from files to a Module. Each step either keeps what C++ makes of the text, or
// refuses it with the file and line.
namespace isokern::detail::jit {

struct Token {
  std::string text;
  std::string place;  ///< "file:line"; for what comes from a macro, where that is used.
  bool follows_space = true;

  operator std::string_view() const { return text; }
  bool operator==(std::string_view other) const { return text == other; }
};

using Source = std::vector<Token>;

/// What UNROLL and `#pragma unroll` come to.
inline constexpr const char* kUnroll = "#unroll";

/// Gives a file's text, or throws std::out_of_range.
using ReadFile = FunctionRef<std::string_view(std::string_view)>;

/// Throws BackendError with the token's place.
[[noreturn]] void refuse_at(const Token& token, std::string_view reason);

/// The token at `i`, which must exist and be `wanted`, if that is given.
const Token& expect(const Source& source, size_t i, std::string_view wanted = {});

inline void append(Source& source, const Source& more) {
  source.insert(source.end(), more.begin(), more.end());
}

/// The lines that hold tokens, as a preprocessor sees them: a comment or a backslash may join several.
std::vector<Source> lines_of(std::string_view file, std::string_view text);

/// A file after its directives, with its macros expanded. Its brackets match.
Source preprocess(std::string_view file, const Constants& constants, ReadFile read);

/// A function's body with braces around every branch, and the loops that ask for it unrolled.
Source structured(const Source& body);

}  // namespace isokern::detail::jit
