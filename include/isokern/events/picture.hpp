#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "isokern/array.hpp"

namespace isokern::events {

struct PictureOptions {
  /// One for each channel; unless given, channels are numbered.
  std::vector<std::string> labels{};
  /// Takes three uint8 channels, such as a count mask's, as the picture itself.
  bool rgb = false;
  /// Draws floats on the scale of counts, as suits time surfaces and counts in floats.
  bool magnitudes = false;
};

/// Draws a (channels, height, width) representation as a PNG with a labelled panel for each channel.
/// Floats, and integers among which one is negative, go from blue through white to red. Counts go from black
/// through orange to white. The scale ends at the 99th percentile of the non-zero magnitudes, so hot pixels
/// do not hide the scene.
void write_png(const std::filesystem::path& path, const Array& representation,
               const PictureOptions& options = {});

}  // namespace isokern::events
