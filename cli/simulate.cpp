#include <fmt/format.h>

#include <cmath>

#include "commands/events.hpp"
#include "core/text.hpp"
#include "frame_times.hpp"
#include "io/images.hpp"
#include "io/npy.hpp"
#include "isokern/error.hpp"
#include "isokern/events/simulator.hpp"
#include "isokern/events/writer.hpp"
#include "ops/events/simulator/luma.hpp"
#include "terminal.hpp"
#include "units.hpp"

namespace isokern::cli {
namespace {

namespace fs = std::filesystem;

/// A folder of images or a .npy stack, read a frame at a time.
class Frames {
 public:
  explicit Frames(const fs::path& path) {
    if (std::error_code ignored; fs::is_directory(path, ignored)) {
      images_ = detail::list_images(path);
      if (images_.empty())
        throw InvalidArgument(
            fmt::format("{} has no PNG, JPEG, BMP or PNM images", detail::quoted(path.string())));
      return;
    }
    detail::NpyReader& stack = stack_.emplace(path);
    detail::check_stack(stack.shape());
    if (!stack.is_c_order()) whole_ = stack.read_all();
  }

  int64_t size() const { return stack_ ? stack_->shape()[0] : std::ssize(images_); }

  /// Names the image in a message about its frame.
  events::Events simulate_next(events::Simulator& simulator, int64_t t_us) try {
    return simulator.process(next(), t_us);
  } catch (const InvalidArgument& error) {
    if (stack_) throw;
    throw InvalidArgument(fmt::format("{} ({})", error.what(), detail::quoted(images_[next_ - 1].string())));
  }

  Array next() {
    const int64_t index = next_++;
    if (!stack_) return detail::load_image(images_[index]);
    const Array frame = whole_ ? whole_->slice(index, index + 1) : stack_->read(stack_->size() / size());
    return frame.reshape({stack_->shape().begin() + 1, stack_->shape().end()});
  }

 private:
  std::vector<fs::path> images_;
  std::optional<detail::NpyReader> stack_;
  std::optional<Array> whole_;
  int64_t next_ = 0;
};

std::vector<int64_t> times_at_rate(double fps, int64_t count) {
  if (std::isnan(fps) || fps < 1e-3 || fps > 1e6)
    throw InvalidArgument(fmt::format("--fps must be from 0.001 to 1000000, not {}", fps));
  std::vector<int64_t> times(count);
  for (int64_t frame = 0; frame < count; ++frame)
    times[frame] = std::llround(static_cast<double>(frame) * 1e6 / fps);
  return times;
}

std::vector<int64_t> times_for(const SimulateArguments& arguments, int64_t count) {
  if (arguments.fps && (arguments.times || arguments.time_unit))
    throw InvalidArgument("--fps stands in for --times and --time-unit; leave those out");
  if (arguments.fps) return times_at_rate(*arguments.fps, count);
  const fs::path path = arguments.times.value_or((fs::path(arguments.frames) / "timestamps.txt").string());
  if (std::error_code ignored; !arguments.times && !fs::exists(path, ignored))
    throw InvalidArgument(
        "the frames need times; give --fps or --times, or put timestamps.txt among the images");
  std::vector<int64_t> times = read_frame_times(path, arguments.time_unit);
  if (std::ssize(times) != count)
    throw InvalidArgument(
        fmt::format("{} has {} times for {} frames", detail::quoted(path.string()), times.size(), count));
  return times;
}

events::SimulatorOptions options_for(const SimulateArguments& arguments) {
  events::SimulatorOptions options;
  if (arguments.ideal)
    options = {.sigma = 0, .refractory_us = 0, .cutoff_hz = 0, .leak_hz = 0, .shot_hz = 0, .steps = 1};
  const auto take = []<class T>(T& option, const auto& given) {
    if (given) option = static_cast<T>(*given);
  };
  take(options.pos, arguments.pos);
  take(options.neg, arguments.neg);
  take(options.sigma, arguments.sigma);
  take(options.refractory_us, parse_optional_duration(arguments.refractory));
  take(options.cutoff_hz, arguments.cutoff);
  take(options.leak_hz, arguments.leak);
  take(options.shot_hz, arguments.shot);
  if (arguments.steps) options.steps = arguments.steps;
  take(options.max_steps, arguments.max_steps);
  take(options.seed, arguments.seed);
  options.white = arguments.white;
  if (!options.white) {
    Frames ahead(arguments.frames);
    options.white = detail::white_of_fade_in(ahead.size(), [&] { return ahead.next(); });
  }
  return options;
}

}  // namespace

int run_events_simulate(const SimulateArguments& arguments) {
  output_format(arguments.output, {".h5", ".hdf5", ".npy", ".csv", ".raw"});
  events::Simulator simulator(options_for(arguments));
  Frames frames(arguments.frames);
  const std::vector<int64_t> times = times_for(arguments, frames.size());
  events::Writer writer(arguments.output, frames.simulate_next(simulator, times[0]).sensor());
  int64_t count = 0;
  Progress progress("simulating");
  for (int64_t frame = 1; frame < frames.size(); ++frame) {
    progress.show(static_cast<double>(frame) / static_cast<double>(frames.size()));
    const events::Events events = frames.simulate_next(simulator, times[frame]);
    writer.write(events);
    count += events.size();
  }
  writer.commit();
  progress.clear();
  fmt::print(stderr, "wrote {}: {} events, computed on {}\n", detail::quoted(arguments.output), count,
             last_device().value_or(Device()).name());
  return 0;
}

}  // namespace isokern::cli
