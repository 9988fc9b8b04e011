#pragma once

#include <filesystem>
#include <vector>

#include "isokern/array.hpp"

namespace isokern::detail {

/// The PNG, JPEG, BMP and PNM files of a folder, in an order in which frame2 comes before frame10.
std::vector<std::filesystem::path> list_images(const std::filesystem::path& folder);

/// uint8 or uint16, of shape (height, width, 1 or 3).
Array load_image(const std::filesystem::path& path);

}  // namespace isokern::detail
