#include "io/video/output.hpp"

#include <fmt/format.h>

#include "core/checked_range.hpp"
#include "core/text.hpp"

namespace isokern::detail {
namespace {

std::vector<std::string> encoding_arguments(const OutputFile& file, bool is_gif, int64_t width,
                                            int64_t height, double fps) {
  // A GIF counts hundredths of a second, and browsers slow down a frame that lasts only one.
  checked_range(is_gif ? "a .gif" : "a .mp4", "fps", fps, 0.01, is_gif ? 50.0 : 1000.0);
  std::vector<std::string> arguments = {"-f",
                                        "rawvideo",
                                        "-pixel_format",
                                        "rgb24",
                                        "-video_size",
                                        fmt::format("{}x{}", width, height),
                                        "-framerate",
                                        fmt::format("{:.6f}", fps),
                                        "-i",
                                        "pipe:0",
                                        "-vf"};
  if (is_gif) {
    // One palette for all frames would hold them all in memory.
    arguments.insert(
        arguments.end(),
        {"split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none", "-f", "gif"});
  } else {
    // Players need even sides and halved colours. The quality is for builds without H.264.
    arguments.insert(arguments.end(), {"pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p", "-q:v", "2",
                                       "-movflags", "+faststart", "-f", "mp4"});
  }
  arguments.insert(arguments.end(), {"-y", ffmpeg_file(file.temporary_path())});
  return arguments;
}

}  // namespace

VideoOutput::VideoOutput(const std::filesystem::path& path, const Canvas& sample, double fps)
    : file_(path),
      ffmpeg_(encoding_arguments(file_, extension_of(path) == ".gif", sample.width(), sample.height(), fps),
              fmt::format("writing {}", detail::quoted(path.string()))) {
  file_.close();
}

void VideoOutput::append(const Canvas& picture) {
  if (!ffmpeg_.send(picture.bytes())) {
    ffmpeg_.finish();
    fail();
  }
  has_frames_ = true;
}

void VideoOutput::commit() {
  if (!has_frames_) file_.fail("a video needs at least one picture");
  // Some versions only log that the disk is full.
  if (!ffmpeg_.finish() || !ffmpeg_.first_error().empty()) fail();
  file_.commit();
}

void VideoOutput::fail() {
  const std::string& error = ffmpeg_.first_error();
  file_.fail(error.empty() ? "ffmpeg has failed" : "ffmpeg says " + detail::quoted(error));
}

}  // namespace isokern::detail
