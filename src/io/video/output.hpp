#pragma once

#include "io/canvas.hpp"
#include "io/video/ffmpeg.hpp"

namespace isokern::detail {

/// A .mp4 or .gif file of pictures of one size, which appears on commit().
class VideoOutput {
 public:
  /// `sample` tells the size.
  VideoOutput(const std::filesystem::path& path, const Canvas& sample, double fps);

  void append(const Canvas& picture);
  void commit();

 private:
  [[noreturn]] void fail();

  // The program ends before its file is removed.
  OutputFile file_;
  Ffmpeg ffmpeg_;
  bool has_frames_ = false;
};

}  // namespace isokern::detail
