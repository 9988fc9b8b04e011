#include "io/images.hpp"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_NO_STDIO
#define STBI_ONLY_BMP
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_ONLY_PNM
#include <fmt/format.h>
#include <stb_image.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/text.hpp"
#include "io/file.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kMostPixels = 1 << 26;

/// Whole numbers are padded to one length. Digits after a point, as in names that are times, are not.
std::string sorting_key(const std::string& name) {
  constexpr size_t kDigits = 30;
  std::string key;
  for (size_t next = 0; next < name.size();) {
    const size_t end = std::min(name.find_first_not_of("0123456789", next), name.size());
    const bool is_fraction =
        next > 1 && name[next - 1] == '.' && name[next - 2] >= '0' && name[next - 2] <= '9';
    if (end > next && !is_fraction) key.append(kDigits - std::min(end - next, kDigits), '0');
    key += name.substr(next, end + 1 - next);
    next = end + 1;
  }
  return key;
}

}  // namespace

std::vector<std::filesystem::path> list_images(const std::filesystem::path& folder) {
  constexpr std::array<std::string_view, 6> kExtensions = {".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm"};
  std::error_code error;
  std::map<std::pair<std::string, std::string>, std::filesystem::path> sorted;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with('.') && std::ranges::count(kExtensions, extension_of(name)) > 0)
      sorted[{sorting_key(folded(name)), name}] = entry.path();
  }
  if (error)
    throw FileError(fmt::format("cannot read {}: {}", detail::quoted(folder.string()), error.message()),
                    error);
  std::vector<std::filesystem::path> paths;
  paths.reserve(sorted.size());
  for (const auto& [key, path] : sorted) paths.push_back(path);
  return paths;
}

Array load_image(const std::filesystem::path& path) {
  InputFile file(path);
  const std::string content = file.read_text(INT32_MAX);
  const auto* bytes = reinterpret_cast<const stbi_uc*>(content.data());
  const auto length = static_cast<int>(content.size());
  int width = 0;
  int height = 0;
  int stored = 0;
  if (stbi_info_from_memory(bytes, length, &width, &height, &stored) == 0)
    file.refuse("is not a PNG, JPEG, BMP or PNM image");
  if (int64_t{width} * std::abs(height) > kMostPixels)
    file.refuse(fmt::format("is {}x{}, past the limit of {} pixels", width, height, kMostPixels));
  const int channels = stored < 3 ? 1 : 3;
  const bool is_deep = stbi_is_16_bit_from_memory(bytes, length) != 0;
  // stb_image leaves such a file's bytes in the wrong order.
  if (is_deep && content.starts_with('P')) file.refuse("is a 16-bit PNM image; save it as a PNG");
  void* pixels =
      is_deep
          ? static_cast<void*>(stbi_load_16_from_memory(bytes, length, &width, &height, &stored, channels))
          : stbi_load_from_memory(bytes, length, &width, &height, &stored, channels);
  if (pixels == nullptr) file.refuse(fmt::format("is a damaged image: {}", stbi_failure_reason()));
  return Array::wrap(pixels, {height, width, channels}, is_deep ? DType::uint16 : DType::uint8, {}, {},
                     {pixels, stbi_image_free});
}

}  // namespace isokern::detail
