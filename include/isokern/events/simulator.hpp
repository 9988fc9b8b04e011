#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "isokern/events/events.hpp"
#include "isokern/events/film.hpp"

#pragma GCC visibility push(default)

namespace isokern::events {

/// The pixel model of v2e, in eventcv's form. Thresholds are steps of log brightness.
struct SimulatorOptions {
  float pos = 0.2F;  ///< The threshold of ON events.
  float neg = 0.2F;
  /// The deviation of each pixel's thresholds.
  float sigma = 0.03F;
  /// The time after an event in which its pixel is silent.
  int64_t refractory_us = 100;
  /// The bandwidth of a white pixel; 0 turns the low-pass filter off.
  float cutoff_hz = 200;
  /// The rate of ON events in a still scene.
  float leak_hz = 1;
  /// The rate of random events in the dark.
  float shot_hz = 10;
  /// The steps between two frames. Unless given: one for each threshold of the largest change, up to
  /// `max_steps`.
  std::optional<int> steps{};
  int max_steps = 64;
  uint64_t seed = 0;
  std::optional<Device> device{};
  /// The value of a white pixel, at which brighter ones are clamped. Unless given: 1 for floats and the
  /// largest value for integers, and frames that look made for another white are refused.
  std::optional<double> white{};
  /// Light is (value / white)^gamma, so 1 takes integers as linear. Unless given, integers are sRGB and
  /// floats linear.
  std::optional<double> gamma{};

  /// A sensor with no noise, delay or leak, which takes one step between two frames.
  static SimulatorOptions ideal() {
    return {.sigma = 0, .refractory_us = 0, .cutoff_hz = 0, .leak_hz = 0, .shot_hz = 0, .steps = 1};
  }
};

/// Turns frames into events, one frame at a time. A seed gives one stream on the CPU, CUDA and OpenCL.
class Simulator {
 public:
  explicit Simulator(const SimulatorOptions& options = {});
  Simulator(Simulator&&) noexcept;
  Simulator& operator=(Simulator&&) noexcept;
  ~Simulator();

  /// The events since the frame before, sorted by (t, y, x, p), where the frame is; the first gives none.
  /// A frame is (height, width) or (height, width, 1, 3 or 4), of linear floats, or of uint8 or
  /// uint16 sRGB. Times may not fall. A frame that is refused leaves the simulator as it was.
  Events process(const Array& frame, int64_t t_us);

 private:
  struct [[gnu::visibility("hidden")]] State;
  std::unique_ptr<State> state_;
};

/// The events of a stack of frames, with a time for each.
Events simulate(const Array& frames, std::span<const int64_t> times_us, const SimulatorOptions& options = {});

/// Gives `take` the events of each of a film's frames, from its start and in bounded memory. The first frame
/// has none.
void simulate(Film& film, const SimulatorOptions& options, const std::function<void(const Events&)>& take);
/// The same events, all together.
Events simulate(Film& film, const SimulatorOptions& options = {});

}  // namespace isokern::events

#pragma GCC visibility pop
