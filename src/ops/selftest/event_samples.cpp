#include "ops/selftest/event_samples.hpp"

#include "isokern/error.hpp"
#include "isokern/events/filters.hpp"
#include "isokern/events/frames.hpp"
#include "isokern/events/simulator.hpp"
#include "isokern/events/windows.hpp"

namespace isokern::detail {
namespace {

events::Events simulated_events(On on) {
  if (on.kind() == DeviceKind::webgpu)
    throw Unsupported("WebGPU may round floats its own way, so it may simulate other events");
  return events::simulate(random_array({4, 30, 41}, DType::uint8, 6),
                          std::vector<int64_t>{0, 9000, 9000, 42'333},
                          {.shot_hz = 100, .seed = 7, .device = on});
}

}  // namespace

std::vector<Sample> event_samples() {
  using namespace events;
  const Events stream = random_events(300'007, {346, 260}, 50'000, 5);
  const Batch clips = windows(stream, {.span_us = 9000, .step_us = 7000});
  const auto voxels = [=](Convention convention) {
    return [=](On on) { return voxel_grid(stream, {.convention = convention, .device = on}); };
  };
  return {
      {"count", [=](On on) { return count(stream, {.device = on}); }},
      {"polarity normalized", [=](On on) { return polarity(stream, {.normalize = true, .device = on}); }},
      {"voxel eventcv", voxels(Convention::eventcv)},
      {"voxel e2vid", voxels(Convention::e2vid)},
      {"voxel tonic", voxels(Convention::tonic)},
      {"voxel polarities float16",
       [=](On on) {
         return voxel_grid(stream, {.separate_polarities = true, .dtype = DType::float16, .device = on});
       }},
      {"count mask", [=](On on) { return count_mask(stream, {.pct = 90, .device = on}); }},
      {"stacked histogram", [=](On on) { return stacked_histogram(stream, {.bins = 7, .device = on}); }},
      {"time surface", [=](On on) { return time_surface(stream, {.tau_us = 1000, .device = on}); }},
      {"averaged time surface", [=](On on) { return averaged_time_surface(stream, {.device = on}); }},
      {"voxel windows",
       [=](On on) {
         return voxel_grid(clips, {.bins = 3, .convention = Convention::eventcv, .device = on});
       }},
      {"frames", [=](On on) { return frames(stream, {.n_time_bins = 3, .device = on}); }},
      {"denoised windows", [=](On on) { return denoise(clips, 2000, {.device = on}).stream_of(0).t(); }},
      {"jittered windows",
       [=](On on) {
         const Batch moved = jitter(clips, {.pixels = 1.5, .us = 300}, {.seed = 3, .device = on});
         return voxel_grid(drop(moved, 0.25, {.seed = 4, .device = on}), {.bins = 2, .device = on});
       }},
      {"simulated times", [](On on) { return simulated_events(on).t(); }},
      {"simulated columns", [](On on) { return simulated_events(on).x(); }},
  };
}

}  // namespace isokern::detail
