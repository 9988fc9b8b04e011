#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "isokern/array.hpp"

#pragma GCC visibility push(default)

namespace isokern::events {

/// When the frames were taken. Give `fps` or `times_us`, or neither for the times in a video file or in a
/// folder's timestamps.txt.
struct FilmOptions {
  std::optional<double> fps{};
  std::optional<std::vector<int64_t>> times_us{};
  /// That of timestamps.txt, as for read_frame_times().
  std::optional<std::string> time_unit{};
  /// Hears that a video is cut off or damaged. Unless given, stderr does.
  std::function<void(const std::string&)> on_warning{};
};

/// Frames for the simulator, read one at a time: a .npy stack, a folder of PNG, JPEG, BMP or PNM images, or a
/// video. A video needs the ffmpeg program, and throws Unsupported without it.
class Film {
 public:
  struct Frame {
    Array pixels;
    int64_t t_us = 0;
  };

  explicit Film(const std::filesystem::path& path, const FilmOptions& options = {});
  ~Film();

  /// None at the end. There is at least one.
  std::optional<Frame> next();
  void rewind();

  /// A video's frames fill their dtype, whatever its depth.
  bool is_video() const;
  /// The file that the latest frame came from, if each has its own.
  std::optional<std::filesystem::path> image() const;
  /// From 0 to 1.
  double progress() const;

 private:
  struct [[gnu::visibility("hidden")]] State;
  std::unique_ptr<State> state_;
};

/// The microsecond nearest to `frame / fps` seconds. Throws InvalidArgument unless `fps` is from 0.001 to
/// 10^6.
int64_t frame_time(int64_t frame, double fps);

/// Microseconds from a .npy vector, or from text with one number a line or a column named time. Without a
/// unit (s, ms, us or ns), integers are microseconds and all else seconds.
std::vector<int64_t> read_frame_times(const std::filesystem::path& path,
                                      const std::optional<std::string>& time_unit = {});

}  // namespace isokern::events

#pragma GCC visibility pop
