#pragma once

#include <string_view>

namespace isokern::detail {

inline constexpr int kDeepestJson = 32;

/// Each level costs a parser many times its one byte, so the brackets are counted first.
inline bool nests_too_deep(std::string_view json) {
  bool is_in_string = false;
  int depth = 0;
  for (size_t next = 0; next < json.size() && depth >= 0 && depth <= kDeepestJson; ++next) {
    const char letter = json[next];
    if (letter == '"') is_in_string = !is_in_string;
    if (letter == '\\') ++next;
    if (!is_in_string) depth += (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
  }
  return depth > kDeepestJson;
}

}  // namespace isokern::detail
