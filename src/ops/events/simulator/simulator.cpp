#include "isokern/events/simulator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numbers>
#include <utility>

#include "backends/dispatch.hpp"
#include "core/frame_stack.hpp"
#include "core/no_events.hpp"
#include "core/placement.hpp"
#include "core/sensor.hpp"
#include "core/text.hpp"
#include "isokern/reduce.hpp"
#include "isokern/scan.hpp"
#include "ops/events/simulator/kernels.hpp"
#include "ops/events/simulator/luma.hpp"
#include "ops/events/simulator/settings.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::events {
namespace {

using detail::ceil_div;
using detail::Luma;
using detail::no_events;
using detail::Stage;
using detail::dialect::PixelModel;
using detail::dialect::Quad;

constexpr int64_t kMostPixels = 1 << 26;
constexpr int64_t kMostEvents = 1 << 28;
constexpr double kMostLeaks = 1 << 16;

Quad* quads_of(const Array& array) { return static_cast<Quad*>(array.raw_data()); }

}  // namespace

struct Simulator::State {
  Array words(int64_t count) const { return Array::empty({count}, DType::uint32, device); }

  /// How many items of this size one launch can see.
  int64_t within_launch(int64_t item_bytes) const { return detail::chunk_bytes(device, true) / item_bytes; }

  void run(Stage stage, int64_t indices) const {
    detail::kernels_for<detail::SimulatorKernels>(device).run(device, stage, model, indices);
  }

  void begin(Sensor size, const Device& home) {
    device = detail::choose_device(options.device, home, {.fp32_division = true});
    const int64_t pixels = int64_t{size.width} * size.height;
    if (const int64_t most = std::min(kMostPixels, within_launch(sizeof(Quad))); pixels > most) {
      throw InvalidArgument(fmt::format("simulate: a frame of {}x{} is past the limit of {} pixels on {}",
                                        size.width, size.height, most, device.name()));
    }
    sensor = size;
    light = Array::zeros({4 * pixels}, DType::uint32, device);
    pixel_states = words(4 * pixels);
    counts = words(pixels);
    thresholds = detail::draw_thresholds(options, pixels, device);
    model.light = quads_of(light);
    model.state = quads_of(pixel_states);
    model.counts = counts.data<uint32_t>();
    model.thresholds = thresholds.data<float>();
    model.pixels = static_cast<uint32_t>(pixels);
    model.width = size.width;
    model.refractory = static_cast<uint32_t>(options.refractory_us);
    model.angular_cutoff = 2 * std::numbers::pi_v<float> * options.cutoff_hz;
    model.brightest = options.white ? UINT32_MAX : std::bit_cast<uint32_t>(Luma::kBrightest);
    model.darkest = options.white ? UINT32_MAX : std::bit_cast<uint32_t>(-Luma::kDarkest);
    model.leak = options.leak_hz;
    model.shot = options.shot_hz;
    model.seed_low = static_cast<uint32_t>(options.seed);
    model.seed_high = static_cast<uint32_t>(options.seed >> 32);
  }

  [[noreturn]] void refuse_frame(std::string_view problem) const {
    throw InvalidArgument(fmt::format("simulate: frame {} {}", model.frame_index, problem));
  }

  void check_sequel(Sensor size, int64_t t) const {
    if (size != sensor)
      refuse_frame(fmt::format("is {}x{}, and the first was {}x{}", size.width, size.height, sensor.width,
                               sensor.height));
    if (t < time) refuse_frame(fmt::format("steps back in time, from {} to {} us", time, t));
    const uint64_t gap = static_cast<uint64_t>(t) - time;
    if (gap > INT32_MAX)
      refuse_frame(fmt::format("comes {} us after the one before; the limit is {}", gap, INT32_MAX));
    if (static_cast<double>(gap) / 1e6 * options.leak_hz > kMostLeaks)
      refuse_frame(fmt::format("would leak more than {} events from each pixel; lower leak_hz", kMostLeaks));
  }

  /// Returns the largest change of level.
  float measure(const Array& luma) {
    const Array there = luma.to(device);
    model.frame = there.data<float>();
    run(Stage::measure, model.pixels);
    const auto largest = max(counts, {.device = device}).item<uint32_t>();
    if (largest < UINT32_MAX - 1) return std::bit_cast<float>(largest);
    const auto pixel = argmax(counts, {.device = device}).item<int64_t>();
    const std::string place = fmt::format("x {}, y {}", pixel % sensor.width, pixel / sensor.width);
    if (largest == UINT32_MAX) refuse_frame("has NaN at " + place);
    refuse_frame(fmt::format(
        "has {} at {}, and floats are linear light from 0 to 1; give white= (--white), such as 255, "
        "or 1 to clamp them",
        luma.reshape({luma.size()}).slice(pixel, pixel + 1).item<float>(), place));
  }

  /// Counts each pixel's events, and turns that into the events before it.
  void place_events() {
    model.emits = 0;
    run(Stage::expose, model.pixels);
    const int64_t most = std::min(kMostEvents, within_launch(sizeof(int64_t)));
    const Array starts = scan(counts, {.exclusive = true, .dtype = DType::uint32, .device = device});
    // A pixel has far fewer events than the limit, so a total that wraps has been past the limit before.
    const int64_t total = int64_t{max(starts, {.device = device}).item<uint32_t>()} +
                          counts.slice(model.pixels - 1, model.pixels).item<uint32_t>();
    if (total > most)
      refuse_frame(fmt::format("gives more than the limit of {} events on {}; raise the thresholds", most,
                               device.name()));
    counts = starts;
    model.counts = counts.data<uint32_t>();
    model.total = static_cast<uint32_t>(total);
  }

  void sort_by_time(Array& times, Array& sources) {
    const int time_bits = std::bit_width(model.gap);
    const auto passes = static_cast<int>(ceil_div(time_bits, device.is_gpu() ? 5 : 8));
    model.run_length = device.is_gpu() ? 32 : 4096;
    model.runs = static_cast<uint32_t>(ceil_div(model.total, model.run_length));
    for (int pass = 0; pass < passes; ++pass) {
      const auto digit_bits = static_cast<int>(ceil_div(time_bits, passes));
      const Array digit_counts = Array::zeros({int64_t{model.runs} << digit_bits}, DType::uint32, device);
      const Array sorted_times = words(model.total);
      const Array sorted_sources = words(model.total);
      model.digit_shift = pass * digit_bits;
      model.digit_mask = (1U << digit_bits) - 1;
      model.digit_counts = digit_counts.data<uint32_t>();
      model.sorted_times = sorted_times.data<uint32_t>();
      model.sorted_sources = sorted_sources.data<uint32_t>();
      run(Stage::count_digits, model.runs);
      scan(digit_counts, {.exclusive = true, .device = device, .out = digit_counts});
      run(Stage::move_by_digit, model.runs);
      use_events(times = sorted_times, sources = sorted_sources);
    }
  }

  void use_events(const Array& times, const Array& sources) {
    model.times = times.data<uint32_t>();
    model.sources = sources.data<uint32_t>();
  }

  Events unpack() {
    const int64_t fours = ceil_div(model.total, 4);
    const auto column = [&](DType dtype) { return Array::empty({4 * fours}, dtype, device); };
    const Events events(detail::KnownPolarity{}, column(DType::int64), column(DType::uint16),
                        column(DType::uint16), column(DType::int8), sensor);
    model.t_words = static_cast<uint32_t*>(events.t().raw_data());
    model.x_words = static_cast<uint32_t*>(events.x().raw_data());
    model.y_words = static_cast<uint32_t*>(events.y().raw_data());
    model.p_words = static_cast<uint32_t*>(events.p().raw_data());
    model.start_low = static_cast<uint32_t>(time);
    model.start_high = static_cast<uint32_t>(time >> 32);
    run(Stage::unpack, fours);
    return events.slice(0, model.total);
  }

  Events expose(const Array& luma, int64_t t) {
    model.gap = static_cast<uint32_t>(t - time);
    const Array steps = detail::plan_steps(options, model.gap, measure(luma)).to(device);
    model.steps = quads_of(steps);
    model.step_count = static_cast<uint32_t>(steps.shape()[0]);
    place_events();
    Array times = words(model.total + 1);
    Array sources = words(model.total + 1);
    use_events(times, sources);
    model.emits = 1;
    run(Stage::expose, model.pixels);
    if (model.total == 0) return no_events(sensor, device);
    sort_by_time(times, sources);
    return unpack();
  }

  SimulatorOptions options;
  Luma to_luma{options.white, options.gamma};
  Device device{};
  Sensor sensor{};
  int64_t time = 0;
  Array light{};
  Array pixel_states{};
  Array counts{};
  Array thresholds{};
  PixelModel model{};
};

Simulator::Simulator(const SimulatorOptions& options) : state_(std::make_unique<State>(State{options})) {
  detail::check_simulator_options(options);
}

Simulator::Simulator(Simulator&&) noexcept = default;
Simulator& Simulator::operator=(Simulator&&) noexcept = default;
Simulator::~Simulator() = default;

Events Simulator::process(const Array& frame, int64_t t_us) {
  State& state = *state_;
  const Array luma = state.to_luma.of(frame);
  const Sensor size = detail::checked_sensor(luma.shape()[1], luma.shape()[0]);
  Events events = no_events(size, frame.device());
  if (state.model.frame_index == 0) {
    state.begin(size, frame.device());
    state.measure(luma);
    state.run(Stage::settle, state.model.pixels);
  } else {
    state.check_sequel(size, t_us);
    events = state.expose(luma, t_us);
  }
  state.time = t_us;
  ++state.model.frame_index;
  return events.to(frame.device());
}

Events simulate(const Array& frames, std::span<const int64_t> times_us, const SimulatorOptions& options) {
  detail::check_stack(frames.shape());
  if (frames.shape()[0] != std::ssize(times_us)) {
    throw InvalidArgument(
        fmt::format("simulate: there are {} frames and {} times", frames.shape()[0], times_us.size()));
  }
  const Shape frame_shape(frames.shape().begin() + 1, frames.shape().end());
  const auto frame = [&](int64_t index) {
    return frames.slice(index, index + 1).contiguous().reshape(frame_shape);
  };
  SimulatorOptions settled = options;
  if (int64_t seen = 0; !options.white && frames.dtype() == DType::uint16)
    settled.white = detail::white_of_fade_in(
        [&] { return seen < frames.shape()[0] ? std::optional(frame(seen++)) : std::nullopt; });
  Simulator simulator(settled);
  std::vector<Events> parts;
  parts.reserve(times_us.size());
  for (const int64_t t : times_us) parts.push_back(simulator.process(frame(std::ssize(parts)), t));
  return concatenate(parts);
}

void simulate(Film& film, const SimulatorOptions& options, const std::function<void(const Events&)>& take) {
  detail::check_simulator_options(options);
  SimulatorOptions settled = options;
  film.rewind();
  if (!options.white && !film.is_video()) {
    settled.white = detail::white_of_fade_in([&] {
      const std::optional<Film::Frame> frame = film.next();
      return frame ? std::optional(frame->pixels) : std::nullopt;
    });
    film.rewind();
  }
  std::optional<Film::Frame> frame = film.next();
  if (!options.white && film.is_video() && frame && frame->pixels.dtype() == DType::uint16)
    settled.white = UINT16_MAX;
  Simulator simulator(settled);
  const auto process = [&](const Film::Frame& each) {
    try {
      return simulator.process(each.pixels, each.t_us);
    } catch (const InvalidArgument& error) {
      const auto image = film.image();
      if (!image) throw;
      throw InvalidArgument(fmt::format("{} ({})", error.what(), detail::quoted(image->string())));
    }
  };
  for (; frame; frame = film.next()) take(process(*frame));
}

Events simulate(Film& film, const SimulatorOptions& options) {
  std::vector<Events> parts;
  simulate(film, options, [&](const Events& part) { parts.push_back(part); });
  return concatenate(parts);
}

}  // namespace isokern::events
