#include "io/video/input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "core/text.hpp"
#include "core/warning.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kMostFramePixels = 1 << 26;
constexpr std::string_view kChangesMidway =
    "changes the size or kind of its frames midway; cut it there, or convert it";

std::vector<std::string> decoding_arguments(const std::filesystem::path& path) {
  // The exact conversion is the same on every processor. showinfo logs a frame's time and shape before it is
  // written. The option that keeps ffmpeg from dropping and repeating frames differs between versions, so
  // each frame gets a tick of its own instead, which is longer than any frame lasts.
  constexpr const char* kFilters =
      "scale=flags=bicubic+accurate_rnd+full_chroma_int+bitexact,format=gray|gray16le|rgb24|rgb48le,"
      "settb=1/1000000,showinfo=checksum=0,settb=10000,setpts=N";
  // A playlist may name other files, but nothing on a network.
  return {"-protocol_whitelist",
          "file",
          "-flags",
          "+bitexact",
          "-i",
          ffmpeg_file(path),
          "-map",
          "0:V:0",
          "-vf",
          kFilters,
          "-r",
          "1/10000",
          "-f",
          "rawvideo",
          "pipe:1"};
}

}  // namespace

VideoInput::VideoInput(const std::filesystem::path& path, std::function<void(const std::string&)> on_warning)
    : file_(path),
      on_warning_(std::move(on_warning)),
      ffmpeg_(decoding_arguments(path), fmt::format("reading {} as a video", file_.name())) {}

std::optional<VideoInput::Description> VideoInput::next_description() {
  // std::regex recurses for each character.
  constexpr size_t kLongestLine = 400;
  static const std::regex frame(R"(n: *(\d+) pts: *(\S+) pts_time:.* fmt:(\w+) .*\bs:(\d{1,9})x(\d{1,9}) )");
  static const std::regex length(R"(\]   Duration: (\d{1,6}):(\d\d):(\d\d))");
  static const std::regex text_as_art(R"(\] Input #0, (tty|bin|xbin|adf|idf),)");
  while (std::optional<std::string> line = ffmpeg_.next_log_line()) {
    line->resize(std::min(line->size(), kLongestLine));
    std::smatch match;
    const auto number = [&](int group) { return parse_integer(match.str(group)).value_or(-1); };
    // The file's own tags are logged too, in lines that are indented.
    if (line->find("pts_time:") < line->find("[info]   ") && std::regex_search(*line, match, frame)) {
      return Description{number(1),
                         parse_integer(match.str(2)),
                         {number(5), number(4), match.str(3).starts_with("rgb") ? 3 : 1},
                         match.str(3).ends_with("le") ? DType::uint16 : DType::uint8};
    }
    if (first_) continue;
    if (std::regex_search(*line, text_as_art)) file_.refuse("is no video, .npy stack or folder of images");
    if (std::regex_search(*line, match, length))
      length_us_ = 1e6 * static_cast<double>(3600 * number(1) + 60 * number(2) + number(3) + 1);
  }
  return {};
}

std::optional<VideoInput::Frame> VideoInput::next() {
  if (has_ended_) return {};
  // Once a byte of a frame has come, so has its line of the log.
  uint8_t first_byte = 0;
  if (!ffmpeg_.receive({&first_byte, 1})) {
    conclude(false);
    return {};
  }
  const std::optional<Description> description = next_description();
  if (!description)
    file_.refuse("cannot be read, since ffmpeg does not describe its frames; use ffmpeg 4.4 or later");
  if (!first_) first_ = description;
  const Description& first = first_.value();
  const Shape& shape = description->shape;
  if (description->number != frames_ || shape != first.shape || description->dtype != first.dtype)
    file_.refuse(kChangesMidway);
  if (shape[0] * shape[1] > kMostFramePixels || shape[0] * shape[1] < 1)
    file_.refuse(fmt::format("is {}x{}, past the limit of {} pixels", shape[1], shape[0], kMostFramePixels));
  Frame frame{Array::empty(shape, description->dtype), {}};
  const std::span bytes(static_cast<uint8_t*>(frame.pixels.raw_data()), frame.pixels.size_bytes());
  bytes[0] = first_byte;
  if (!ffmpeg_.receive(bytes.subspan(1))) conclude(true);
  ++frames_;
  if (description->t_us && first.t_us &&
      !__builtin_sub_overflow(*description->t_us, *first.t_us, &latest_us_))
    frame.t_us = latest_us_;
  return frame;
}

void VideoInput::conclude(bool is_in_frame) {
  has_ended_ = true;
  const bool has_succeeded = ffmpeg_.finish();
  const bool has_left_frames_out = next_description().has_value();
  const std::string error = ffmpeg_.first_error();
  if (!has_succeeded || is_in_frame || frames_ == 0)
    file_.refuse(error.empty()
                     ? "cannot be read as a video: ffmpeg gave no more frames"
                     : fmt::format("cannot be read as a video: ffmpeg says {}", detail::quoted(error)));
  if (has_left_frames_out) file_.refuse(kChangesMidway);
  if (frames_ == 1) file_.refuse("is one picture, and events need several frames");
  if (!error.empty())
    send_warning(on_warning_,
                 fmt::format("{} is cut off or damaged, so frames may be missing or spoilt: ffmpeg says {}",
                             file_.name(), detail::quoted(error)));
}

double VideoInput::progress() const {
  return length_us_ > 0 ? std::clamp(static_cast<double>(latest_us_) / length_us_, 0.0, 1.0) : 0;
}

}  // namespace isokern::detail
