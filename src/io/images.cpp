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
#include <cstring>
#include <map>
#include <regex>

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

/// stb_image notices neither that a BMP or PNM file is cut off, nor a PNM file's white level.
void check_plain_image(const InputFile& file, const std::string& content, int64_t width, int64_t height,
                       int channels) {
  static const std::regex pnm_header(R"(P[56](?:(?:\s|#[^\r\n]*[\r\n])+(\d+)){3}\s)");
  constexpr size_t kLongestHeader = 1000;
  int64_t needed = 0;
  if (content.starts_with("BM") && content.size() >= 30) {
    const auto field = [&]<class T>(T value, size_t offset) {
      std::memcpy(&value, &content[offset], sizeof(value));
      return int64_t{value};
    };
    const int64_t bits = field(uint16_t{}, field(uint32_t{}, 14) == 12 ? 24 : 28);
    needed = field(uint32_t{}, 10) + (width * bits + 31) / 32 * 4 * (height - 1) + width * bits / 8;
  } else if (content.starts_with('P')) {
    const std::string start = content.substr(0, kLongestHeader);
    std::smatch match;
    if (!std::regex_search(start, match, pnm_header, std::regex_constants::match_continuous) ||
        match.str(1) != "255")
      file.refuse("is a PNM image whose white is not 255; save it as a PNG");
    needed = match.length() + width * height * channels;
  }
  if (std::ssize(content) < needed) file.refuse("is cut off");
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
    file.refuse("is not a PNG, JPEG, BMP or binary PNM image");
  if (int64_t{width} * std::abs(height) > kMostPixels)
    file.refuse(fmt::format("is {}x{}, past the limit of {} pixels", width, height, kMostPixels));
  const int channels = stored < 3 ? 1 : 3;
  const bool is_deep = stbi_is_16_bit_from_memory(bytes, length) != 0;
  check_plain_image(file, content, width, std::abs(height), channels);
  void* pixels =
      is_deep
          ? static_cast<void*>(stbi_load_16_from_memory(bytes, length, &width, &height, &stored, channels))
          : stbi_load_from_memory(bytes, length, &width, &height, &stored, channels);
  if (pixels == nullptr) file.refuse(fmt::format("is a damaged image: {}", stbi_failure_reason()));
  return Array::wrap(pixels, {height, width, channels}, is_deep ? DType::uint16 : DType::uint8, {}, {},
                     {pixels, stbi_image_free});
}

}  // namespace isokern::detail
