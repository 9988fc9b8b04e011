#pragma once

#include <string_view>
#include <vector>

namespace isokern::detail {

/// A line of text as rectangles, in dots of the font. Capitals fill the rows 0 to 6, and accents lie outside.
struct Lettering {
  struct Stroke {
    int left;
    int top;
    int width;
    int height;
  };

  /// Takes UTF-8. It has Latin letters with their accents, and Greek and Cyrillic ones as capitals. Others
  /// become '?'. Only the first 200 are drawn.
  explicit Lettering(std::string_view text);

  std::vector<Stroke> strokes;
  int width = 0;
  bool is_complete = true;
};

/// The bytes of the first character of a UTF-8 text that is not empty.
size_t letter_bytes(std::string_view text);

}  // namespace isokern::detail
