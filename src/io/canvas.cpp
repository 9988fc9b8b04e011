#include "io/canvas.hpp"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#include <fmt/format.h>
#include <stb_image_write.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "io/file.hpp"
#include "io/lettering.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kMostPixels = 1 << 27;
constexpr int64_t kTextScale = 2;

}  // namespace

Colour colour_along(const Ramp& ramp, double position) {
  const auto stop = std::min<size_t>(static_cast<size_t>(4 * position), 3);
  Colour colour;
  for (size_t c = 0; c < colour.size(); ++c) {
    colour.at(c) = static_cast<uint8_t>(std::lround(
        std::lerp(ramp.at(stop).at(c), ramp.at(stop + 1).at(c), 4 * position - static_cast<double>(stop))));
  }
  return colour;
}

Canvas::Canvas(int64_t width, int64_t height, Colour background) : width_(width), height_(height) {
  if (width > kMostPixels / height) {
    throw InvalidArgument(
        fmt::format("a picture of {}x{} is past the limit of {} pixels; write a .npy file instead", width,
                    height, kMostPixels));
  }
  pixels_.assign(width * height, background);
}

void Canvas::fill(int64_t left, int64_t top, int64_t width, int64_t height, Colour colour) {
  for (int64_t y = std::max<int64_t>(top, 0); y < std::min(top + height, height_); ++y) {
    for (int64_t x = std::max<int64_t>(left, 0); x < std::min(left + width, width_); ++x)
      pixels_[y * width_ + x] = colour;
  }
}

void Canvas::write(int64_t left, int64_t top, std::string_view text, Colour colour) {
  for (const Lettering::Stroke& stroke : Lettering(text).strokes) {
    fill(left + stroke.left * kTextScale, top + stroke.top * kTextScale, stroke.width * kTextScale,
         stroke.height * kTextScale, colour);
  }
}

int64_t Canvas::text_width(std::string_view text) { return kTextScale * Lettering(text).width; }

void Canvas::save_png(const std::filesystem::path& path) const {
  OutputFile file(path);
  int bytes = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> png(
      stbi_write_png_to_mem(pixels_.front().data(), 0, static_cast<int>(width_), static_cast<int>(height_), 3,
                            &bytes),
      std::free);
  if (!png) throw OutOfMemory("cannot allocate the memory to compress a picture");
  file.write(png.get(), bytes);
  file.commit();
}

}  // namespace isokern::detail
