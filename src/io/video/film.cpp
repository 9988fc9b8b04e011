#include "isokern/events/film.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/checked_range.hpp"
#include "core/frame_stack.hpp"
#include "core/text.hpp"
#include "io/images.hpp"
#include "io/npy.hpp"
#include "io/video/input.hpp"

namespace isokern::events {
namespace {

constexpr std::string_view kGiveFrameTimes = "give --fps or --times (fps= or times=)";

bool is_numpy_file(const std::filesystem::path& path) {
  return detail::InputFile(path).read_text(6) == "\x93NUMPY" ||
         detail::is_among(detail::extension_of(path), {".npy", ".npz"});
}

}  // namespace

struct Film::State {
  State(const std::filesystem::path& location, FilmOptions given)
      : path(location), options(std::move(given)) {
    if (options.fps && (options.times_us || options.time_unit))
      throw InvalidArgument("fps (--fps) stands in for the times and their unit; leave those out");
    if (options.fps) frame_time(0, *options.fps);
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
      open_folder();
    } else if (is_numpy_file(path)) {
      NpyReader& reader = stack.emplace(path);
      detail::check_stack(reader.shape());
      size = reader.shape()[0];
      if (!reader.is_c_order()) whole = reader.read_all();
    } else {
      if (options.time_unit && !options.times_us)
        throw InvalidArgument(
            "a time unit applies only to times that are given, not to a video's; leave it out");
      video.emplace(path, options.on_warning);
      return;
    }
    if (!options.fps && !options.times_us)
      throw InvalidArgument(
          fmt::format("the frames need times; {}, or put timestamps.txt among the images", kGiveFrameTimes));
    expect_times_for(size);
  }

  void open_folder() {
    images = detail::list_images(path);
    size = std::ssize(images);
    if (images.empty())
      throw InvalidArgument(
          fmt::format("{} has no PNG, JPEG, BMP or PNM images", detail::quoted(path.string())));
    const std::filesystem::path times = path / "timestamps.txt";
    if (std::error_code ignored; !options.fps && !options.times_us && std::filesystem::exists(times, ignored))
      options.times_us = read_frame_times(times, options.time_unit);
  }

  void expect_times_for(int64_t frames, std::string_view or_more = "") const {
    if (!options.times_us || std::ssize(*options.times_us) == frames) return;
    throw InvalidArgument(fmt::format("there are {} times for {} frames{} of {}", options.times_us->size(),
                                      frames, or_more, detail::quoted(path.string())));
  }

  std::optional<detail::VideoInput::Frame> read() {
    if (video) return video->next();
    if (frames_read == size) return {};
    if (!stack) return {{detail::load_image(images[frames_read]), {}}};
    const int64_t elements = stack->size() / size;
    if (!whole) stack->seek(frames_read * elements);
    const Array frame = whole ? whole->slice(frames_read, frames_read + 1) : stack->read(elements);
    return {{frame.reshape({stack->shape().begin() + 1, stack->shape().end()}), {}}};
  }

  int64_t time_of(int64_t frame, std::optional<int64_t> own) const {
    if (options.fps) return frame_time(frame, *options.fps);
    if (options.times_us) {
      if (frame >= std::ssize(*options.times_us)) expect_times_for(frame + 1, " or more");
      return (*options.times_us)[frame];
    }
    if (own) return *own;
    throw InvalidArgument(fmt::format("{} has no time for frame {}; {}", detail::quoted(path.string()), frame,
                                      kGiveFrameTimes));
  }

  std::filesystem::path path;
  FilmOptions options;
  std::vector<std::filesystem::path> images;
  std::optional<NpyReader> stack;
  /// A stack in Fortran order, whose frames are spread over its file.
  std::optional<Array> whole;
  std::optional<detail::VideoInput> video;
  /// A video does not tell it.
  int64_t size = 0;
  int64_t frames_read = 0;
};

Film::Film(const std::filesystem::path& path, const FilmOptions& options)
    : state_(std::make_unique<State>(path, options)) {}

Film::~Film() = default;

std::optional<Film::Frame> Film::next() {
  State& state = *state_;
  const auto frame = state.read();
  if (frame) return {{frame->pixels, state.time_of(state.frames_read++, frame->t_us)}};
  state.expect_times_for(state.frames_read);
  return {};
}

void Film::rewind() {
  State& state = *state_;
  if (state.video && state.frames_read > 0) state.video.emplace(state.path, state.options.on_warning);
  state.frames_read = 0;
}

bool Film::is_video() const { return state_->video.has_value(); }

std::optional<std::filesystem::path> Film::image() const {
  if (state_->images.empty() || state_->frames_read == 0) return {};
  return state_->images[state_->frames_read - 1];
}

double Film::progress() const {
  const State& state = *state_;
  return state.video ? state.video->progress()
                     : static_cast<double>(state.frames_read) / static_cast<double>(state.size);
}

int64_t frame_time(int64_t frame, double fps) {
  detail::checked_range("simulate", "fps", fps, 1e-3, 1e6);
  return std::llround(static_cast<double>(frame) * 1e6 / fps);
}

}  // namespace isokern::events
