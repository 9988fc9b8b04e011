#pragma once

#include <functional>

#include "io/video/ffmpeg.hpp"
#include "isokern/array.hpp"

namespace isokern::detail {

/// The first video stream of a file, with each stored frame once.
class VideoInput {
 public:
  struct Frame {
    /// Upright, of shape (height, width, 1 or 3). Deep colours fill uint16, and others uint8.
    Array pixels;
    /// Since the first frame, if the file tells.
    std::optional<int64_t> t_us;
  };

  VideoInput(const std::filesystem::path& path, std::function<void(const std::string&)> on_warning);

  std::optional<Frame> next();
  /// From 0 to 1; 0 if the length is not known.
  double progress() const;

 private:
  /// What the log says of a frame.
  struct Description {
    int64_t number;
    std::optional<int64_t> t_us;
    Shape shape;
    DType dtype;
  };

  std::optional<Description> next_description();
  void conclude(bool is_in_frame);

  InputFile file_;
  std::function<void(const std::string&)> on_warning_;
  Ffmpeg ffmpeg_;
  std::optional<Description> first_;
  int64_t frames_ = 0;
  int64_t latest_us_ = 0;
  double length_us_ = 0;
  bool has_ended_ = false;
};

}  // namespace isokern::detail
