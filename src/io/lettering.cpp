#include "io/lettering.hpp"

#include <stb_easy_font.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>

namespace isokern::detail {
namespace {

using Stroke = Lettering::Stroke;

constexpr size_t kMostLetters = 200;
constexpr int kBaseline = 7;

enum class AccentPlace : uint8_t { above, below, across };

// In these tables each letter outside ASCII has two bytes. Dots are rows from the top, with blanks between.
struct Accent {
  std::string_view combining;
  std::string_view letters;
  std::string_view bases;
  std::string_view dots;
  AccentPlace place = AccentPlace::above;
};

constexpr std::array<Accent, 15> kAccents = {{
    {"\u0300", "ÀÈÌÒÙàèìòù", "AEIOUaeiou", "#.. .#."},
    {"\u0301", "ÁĆÉÍĹŃÓŔŚÚÝŹáćéíĺńóŕśúýź", "ACEILNORSUYZaceilnorsuyz", "..# .#."},
    {"\u0302", "ÂĈÊĜĤÎĴÔŜÛŴŶâĉêĝĥîĵôŝûŵŷ", "ACEGHIJOSUWYaceghijosuwy", ".#. #.#"},
    {"\u0303", "ÃĨÑÕŨãĩñõũ", "AINOUainou", ".##.# #..#."},
    {"\u0304", "ĀĒĪŌŪāēīōū", "AEIOUaeiou", "###"},
    {"\u0306", "ĂĔĞĬŎŬăĕğĭŏŭ", "AEGIOUaegiou", "#...# .###."},
    {"\u0307", "ĊĖĠİŻċėġż", "CEGIZcegz", "#"},
    {"\u0308", "ÄËÏÖÜŸäëïöüÿЁё", "AEIOUYaeiouyEE", "#.#"},
    {"\u030A", "ÅŮåů", "AUau", ".#. #.# .#."},
    {"\u030B", "ŐŰőű", "OUou", "..#.# .#.#."},
    {"\u030C", "ČĎĚĽŇŘŠŤŽčďěľňřšťž", "CDELNRSTZcdelnrstz", "#.# .#."},
    {"\u0327", "ÇĢĶĻŅŖŞŢȘȚçģķļņŗşţșț", "CGKLNRSTSTcgklnrstst", ".#. ##.", AccentPlace::below},
    {"\u0328", "ĄĘĮŲąęįų", "AEIUaeiu", ".#. .##", AccentPlace::below},
    {"\u0338", "Øø", "Oo", "....# ...#. ..#.. .#... #....", AccentPlace::across},
    {"\u0337", "ŁłĐđÐðĦħ", "LlDdDdHh", "..# .#. #..", AccentPlace::across},
}};

/// Letters of any length, and the ASCII that looks like them.
constexpr auto kLookalikes = std::to_array<std::array<std::string_view, 2>>({
    {"АаΑαΆά", "A"},    {"ВвΒβ", "B"}, {"Сс", "C"},   {"ЕеΕεΈέ", "E"}, {"НнΗηΉή", "H"},
    {"ІіЇїΙιΊίϊ", "I"}, {"Јј", "J"},   {"КкΚκ", "K"}, {"МмΜμ", "M"},   {"Νν", "N"},
    {"ОоΟοΌό", "O"},    {"РрΡρ", "P"}, {"ТтΤτ", "T"}, {"ХхΧχ", "X"},   {"ΥυΎύϋ", "Y"},
    {"Ζζ", "Z"},        {"Æ", "AE"},   {"æ", "ae"},   {"Œ", "OE"},     {"œ", "oe"},
    {"×", "x"},         {"–—−‑", "-"}, {"‘’´", "'"},  {"“”„", "\""},   {"\u00A0\u202F\t\n", " "},
    {"…", "..."},       {"®", "(R)"},  {"©", "(C)"},  {"™", "TM"},
});

/// Letters of any length, and their dots.
constexpr auto kDrawnLetters = std::to_array<std::array<std::string_view, 2>>({
    {"ß", ".##.. #..#. #..#. #.##. #...# #...# #.##."},
    {"ı", ". . # # # # #"},
    {"Þþ", "#.... ####. #...# #...# ####. #.... #...."},
    {"µ", "..... ..... #...# #...# #...# #..## ###.# #...."},
    {"€", "..### .#... ####. .#... ####. .#... ..###"},
    {"£", "..##. .#..# .#... ###.. .#... .#... #####"},
    {"¥", "#...# .#.#. ..#.. ##### ..#.. ##### ..#.."},
    {"°", ".#. #.# .#."},
    {"²", "##. ..# .#. ###"},
    {"³", "### .## ..# ##."},
    {"·", ". . . #"},
    {"Бб", "##### #.... #.... ####. #...# #...# ####."},
    {"ГгΓγ", "##### #.... #.... #.... #.... #.... #...."},
    {"Дд", "..##. .#.#. .#.#. .#.#. .#.#. ##### #...#"},
    {"Жж", "#.#.# #.#.# .###. ..#.. .###. #.#.# #.#.#"},
    {"Зз", "####. ....# ....# .###. ....# ....# ####."},
    {"Ии", "#...# #...# #..## #.#.# ##..# #...# #...#"},
    {"Йй", ".###. ..... #...# #..## #.#.# ##..# #...#"},
    {"Лл", "..### .#..# .#..# .#..# .#..# .#..# #...#"},
    {"ПпΠπ", "##### #...# #...# #...# #...# #...# #...#"},
    {"Уу", "#...# #...# #...# .#### ....# ....# .###."},
    {"ФфΦφ", "..#.. .###. #.#.# #.#.# #.#.# .###. ..#.."},
    {"Цц", "#..#. #..#. #..#. #..#. #..#. #..#. ##### ....#"},
    {"Чч", "#...# #...# #...# .#### ....# ....# ....#"},
    {"Шш", "#.#.# #.#.# #.#.# #.#.# #.#.# #.#.# #####"},
    {"Щщ", "#.#.#. #.#.#. #.#.#. #.#.#. #.#.#. #.#.#. ###### .....#"},
    {"Ъъ", "##... .#... .#... .###. .#..# .#..# .###."},
    {"Ыы", "#....# #....# #....# ###..# #..#.# #..#.# ###..#"},
    {"Ьь", "#.... #.... #.... ####. #...# #...# ####."},
    {"Ээ", "####. ....# ....# .#### ....# ....# ####."},
    {"Єє", ".#### #.... #.... ####. #.... #.... .####"},
    {"Юю", "#..##. #.#..# #.#..# ###..# #.#..# #.#..# #..##."},
    {"Яя", ".#### #...# #...# .#### ..#.# .#..# #...#"},
    {"Δδ", "..#.. ..#.. .#.#. .#.#. #...# #...# #####"},
    {"Θθ", ".###. #...# #...# ##### #...# #...# .###."},
    {"Λλ", "..#.. ..#.. .#.#. .#.#. #...# #...# #...#"},
    {"Ξξ", "##### ..... ..... .###. ..... ..... #####"},
    {"Σσς", "##### #.... .#... ..#.. .#... #.... #####"},
    {"Ψψ", "#.#.# #.#.# #.#.# .###. ..#.. ..#.. ..#.."},
    {"ΩωΏώ", ".###. #...# #...# #...# .#.#. .#.#. ##.##"},
});

int dots_width(std::string_view dots) { return static_cast<int>(std::min(dots.find(' '), dots.size())); }
int dots_height(std::string_view dots) { return static_cast<int>(std::ranges::count(dots, ' ')) + 1; }

class Pen {
 public:
  explicit Pen(Lettering& line) : line_(line) {}

  /// Returns false if the font lacks it.
  bool write(std::string_view letter) {
    if (letter.size() == 1 && letter[0] >= ' ' && letter[0] <= '~') {
      write_ascii(letter[0]);
      return true;
    }
    // A piece of a letter would be found within others.
    const bool is_whole = (letter[0] & 0x80) == 0 || (letter.size() > 1 && (letter[0] & 0xC0) == 0xC0);
    return is_whole && (write_accented(letter) || write_lookalike(letter) || write_drawn(letter));
  }

 private:
  bool write_accented(std::string_view letter) {
    const auto* accent = std::ranges::find_if(kAccents, [&](const Accent& each) {
      return each.combining == letter || each.letters.find(letter) != std::string_view::npos;
    });
    if (accent == kAccents.end()) return false;
    if (accent->combining != letter) write_ascii(accent->bases[accent->letters.find(letter) / 2]);
    add_accent(*accent);
    return true;
  }

  bool write_lookalike(std::string_view letter) {
    const std::string_view ascii = entry_for(kLookalikes, letter);
    for (const char each : ascii) write_ascii(each);
    return !ascii.empty();
  }

  bool write_drawn(std::string_view letter) {
    const std::string_view dots = entry_for(kDrawnLetters, letter);
    if (dots.empty()) return false;
    start_letter(0);
    draw(dots, line_.width, 0);
    line_.width += dots_width(dots) + 1;
    return true;
  }

  static std::string_view entry_for(std::span<const std::array<std::string_view, 2>> table,
                                    std::string_view letter) {
    const auto found = std::ranges::find_if(
        table, [&](const auto& entry) { return entry[0].find(letter) != std::string_view::npos; });
    return found == table.end() ? std::string_view() : (*found)[1];
  }

  void start_letter(char ascii) {
    ascii_ = ascii;
    first_stroke_ = line_.strokes.size();
  }

  void write_ascii(char letter) {
    struct Corner {
      float x, y, z;
      uint32_t colour;
    };
    constexpr size_t kMostStrokes = 32;
    std::array<std::array<Corner, 4>, kMostStrokes> quads{};
    std::string text(1, letter);
    const int count = stb_easy_font_print(0, 0, text.data(), nullptr, quads.data(), sizeof(quads));
    start_letter(letter);
    for (const auto& quad : std::span(quads).first(count)) {
      line_.strokes.push_back({line_.width + static_cast<int>(quad[0].x), static_cast<int>(quad[0].y),
                               static_cast<int>(quad[2].x - quad[0].x),
                               static_cast<int>(quad[2].y - quad[0].y)});
    }
    line_.width += stb_easy_font_width(text.data());
  }

  /// To the last letter.
  void add_accent(const Accent& accent) {
    if (first_stroke_ == line_.strokes.size()) return;
    const auto first = line_.strokes.begin() + static_cast<ptrdiff_t>(first_stroke_);
    if (accent.place == AccentPlace::above && (ascii_ == 'i' || ascii_ == 'j')) {
      line_.strokes.erase(std::ranges::min_element(first, line_.strokes.end(), {}, &Stroke::top));
      ascii_ = 0;
    }
    int left = INT32_MAX;
    int right = 0;
    int top = kBaseline;
    for (const Stroke& stroke : std::span(line_.strokes).subspan(first_stroke_)) {
      left = std::min(left, stroke.left);
      right = std::max(right, stroke.left + stroke.width);
      top = std::min(top, stroke.top);
    }
    const int height = dots_height(accent.dots);
    const int centred = (left + right - dots_width(accent.dots)) / 2;
    if (accent.place == AccentPlace::across) {
      draw(accent.dots, dots_width(accent.dots) < right - left ? left - 1 : centred,
           (top + kBaseline - height) / 2);
    } else {
      draw(accent.dots, centred, accent.place == AccentPlace::above ? top - 1 - height : kBaseline);
    }
  }

  void draw(std::string_view dots, int left, int top) {
    const int pitch = dots_width(dots) + 1;
    for (int k = 0; k < std::ssize(dots); ++k) {
      if (dots[k] == '#') line_.strokes.push_back({left + k % pitch, top + k / pitch, 1, 1});
    }
  }

  Lettering& line_;
  // Of the last letter.
  size_t first_stroke_ = 0;
  char ascii_ = 0;
};

}  // namespace

size_t letter_bytes(std::string_view text) {
  size_t bytes = 1;
  while (bytes < text.size() && (text[0] & 0x80) != 0 && (text[bytes] & 0xC0) == 0x80) ++bytes;
  return bytes;
}

Lettering::Lettering(std::string_view text) {
  Pen pen(*this);
  for (size_t count = 0; count < kMostLetters && !text.empty(); ++count) {
    const std::string_view letter = text.substr(0, letter_bytes(text));
    text.remove_prefix(letter.size());
    if (pen.write(letter)) continue;
    is_complete = false;
    pen.write("?");
  }
}

}  // namespace isokern::detail
