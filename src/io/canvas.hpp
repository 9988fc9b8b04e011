#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace isokern::detail {

using Colour = std::array<uint8_t, 3>;

/// Five colours at even steps.
using Ramp = std::array<Colour, 5>;

inline constexpr Ramp kHeat = {{{0, 0, 0}, {105, 25, 105}, {215, 75, 55}, {250, 175, 40}, {255, 255, 235}}};
inline constexpr Colour kBackground = {48, 48, 52};
inline constexpr Colour kText = {235, 235, 235};

/// `position` is from 0 to 1.
Colour colour_along(const Ramp& ramp, double position);

/// An RGB picture to draw on and save as a PNG. Drawing outside it does nothing.
class Canvas {
 public:
  static constexpr int kTextHeight = 16;

  /// Throws InvalidArgument past 2^27 pixels.
  Canvas(int64_t width, int64_t height, Colour background);

  void fill(int64_t left, int64_t top, int64_t width, int64_t height, Colour colour);
  /// Draws one line of UTF-8; see Lettering.
  void write(int64_t left, int64_t top, std::string_view text, Colour colour);
  static int64_t text_width(std::string_view text);

  int64_t width() const { return width_; }
  int64_t height() const { return height_; }
  /// Row by row, from the top.
  std::span<const uint8_t> bytes() const { return {pixels_.front().data(), pixels_.size() * sizeof(Colour)}; }

  void save_png(const std::filesystem::path& path) const;

 private:
  int64_t width_;
  int64_t height_;
  std::vector<Colour> pixels_;
};

}  // namespace isokern::detail
