#pragma once

#include <filesystem>
#include <string>

#include "text.hpp"

namespace isokern::common {

/// The extension with its dot, in lower case.
inline std::string extension_of(const std::filesystem::path& path) {
  return folded(path.extension().string());
}

}  // namespace isokern::common
