#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "isokern/array.hpp"

#pragma GCC visibility push(default)

namespace isokern::events {

/// The values that a picture's colours stand for.
struct PictureScale {
  /// The magnitude that gets the strongest colour.
  double limit = 1;
  /// Whether integers are drawn with signs, as floats are.
  bool has_negatives = false;
};

/// Finds one scale for many representations, in bounded memory.
class ScaleFinder {
 public:
  void add(const Array& representation);
  /// It ends at the 99th percentile of all non-zero magnitudes so far, or at most 0.05% above that.
  PictureScale scale() const;

 private:
  struct Bin {
    int64_t count = 0;
    float largest = 0;
  };

  /// By the leading bits of a magnitude.
  std::vector<Bin> bins_;
  bool has_negatives_ = false;
};

struct PictureOptions {
  /// One for each channel; unless given, channels are numbered.
  std::vector<std::string> labels{};
  /// Takes three uint8 channels, such as a count mask's, as the picture itself.
  bool rgb = false;
  /// Draws floats on the scale of counts, as suits time surfaces and counts in floats.
  bool magnitudes = false;
  /// Unless given, the one that fits this picture.
  std::optional<PictureScale> scale{};
};

/// Draws a (channels, height, width) representation as a PNG with a labelled panel for each channel.
/// Floats, and integers among which one is negative, go from blue through white to red. Counts go from black
/// through orange to white. The scale ends at the 99th percentile of the non-zero magnitudes, so hot pixels
/// do not hide the scene.
void write_png(const std::filesystem::path& path, const Array& representation,
               const PictureOptions& options = {});

}  // namespace isokern::events

#pragma GCC visibility pop
