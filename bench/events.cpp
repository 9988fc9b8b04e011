#include <fmt/format.h>

#include <algorithm>

#include "bench/inputs.hpp"
#include "bench/suite.hpp"
#include "isokern/events/representations.hpp"
#include "isokern/events/simulator.hpp"
#include "isokern/events/windows.hpp"

namespace isokern::bench {
namespace {

constexpr int kBins = 5;
constexpr int64_t kSpanUs = 30'000;
constexpr events::Sensor kSensor{640, 480};

/// At uniformly random pixels, with times that rise evenly from 0 to just under `span_us`.
events::Events random_events(int64_t count, int64_t span_us) {
  const Array times = Array::empty({count}, DType::int64);
  auto* t = times.data<int64_t>();
  for (int64_t i = 0; i < count; ++i) t[i] = i * span_us / count;
  return {times, random_below(kSensor.width, count, DType::uint16, 1),
          random_below(kSensor.height, count, DType::uint16, 2), random_below(2, count, DType::uint8, 3),
          kSensor};
}

/// What a user would write: float32 sums in the order of the events, which must be sorted.
void plain_voxel_loop(const events::Events& stream, const Array& output) {
  const auto* t = stream.t().data<int64_t>();
  const auto* x = stream.x().data<uint16_t>();
  const auto* y = stream.y().data<uint16_t>();
  const auto* p = stream.p().data<int8_t>();
  auto* grid = output.data<float>();
  const int64_t pixels = int64_t{kSensor.width} * kSensor.height;
  const float scale = static_cast<float>(kBins - 1) / static_cast<float>(t[stream.size() - 1] - t[0]);
  std::fill_n(grid, output.size(), 0.0F);
  for (int64_t i = 0; i < stream.size(); ++i) {
    const float position = static_cast<float>(t[i] - t[0]) * scale;
    const int bin = std::min(static_cast<int>(position), kBins - 2);
    const float later = position - static_cast<float>(bin);
    const auto sign = static_cast<float>(2 * p[i] - 1);
    float* cell = grid + bin * pixels + int64_t{y[i]} * kSensor.width + x[i];
    cell[0] += sign * (1 - later);
    cell[pixels] += sign * later;
  }
}

enum class Input : uint8_t { sorted, shuffled, on_host };

Workload voxel_work(const Device& device, int64_t count, Input input) {
  const events::Events host = random_events(count, kSpanUs);
  if (input == Input::shuffled) copy(host.t(), random_below(kSpanUs, count, DType::int64, 4));
  events::VoxelOptions options{.bins = kBins, .convention = events::Convention::e2vid, .device = "serial"};
  const Array expected = events::voxel_grid(host, options);
  const events::Events stream = input == Input::on_host ? host : host.to(device);
  const Array output = Array::empty(expected.shape(), DType::float32, stream.device());
  options.device = device;
  options.out = output;
  Workload work{13 * count + output.size_bytes(),
                output,
                expected,
                [=] { events::voxel_grid(stream, options); },
                {},
                1e-4};
  if (!device.is_gpu() && input == Input::sorted) {
    work.peers.push_back({"a float32 loop (1 thread)", [=] { plain_voxel_loop(stream, output); }});
  }
  return work;
}

using Render = Array (*)(const events::Batch&, const Device&, const std::optional<Array>&);

template <auto kFunction>
Array render_with(const events::Batch& batch, const Device& device, const std::optional<Array>& out) {
  return kFunction(batch, {.device = device, .out = out});
}

/// 2^17 events in each, at a rate that cameras give.
Workload window_work(const Device& device, int64_t windows, Render render) {
  const events::Events host = random_events(windows << 17, windows * kSpanUs);
  const Array expected = render(events::windows(host, {.span_us = kSpanUs}), "cpu", {});
  const events::Batch batch = events::windows(host.to(device), {.span_us = kSpanUs});
  const Array output = Array::empty(expected.shape(), expected.dtype(), device);
  return {13 * host.size() + output.size_bytes(), output, expected, [=] { render(batch, device, output); }};
}

/// Stripes that move by a few thresholds from frame to frame. The output counts the events.
Workload simulator_work(const Device& device) {
  constexpr int64_t kFrames = 9;
  const Array host = Array::empty({kFrames, kSensor.height, kSensor.width}, DType::float32);
  std::vector<int64_t> times(kFrames);
  for (int64_t i = 0; i < host.size(); ++i) {
    const int64_t frame = i / kSensor.width / kSensor.height;
    host.data<float>()[i] = 0.1F + static_cast<float>(std::abs((i + 4 * frame) % 80 - 40)) / 50;
    times[frame] = frame * 10'000;
  }
  const Array frames = host.to(device);
  const Array output = Array::empty({1, kSensor.height, kSensor.width}, DType::int64, device);
  const events::Events expected =
      events::simulate(host, times, {.device = device.kind() == DeviceKind::webgpu ? device : Device()});
  return {
      host.size_bytes() + 13 * expected.size(), output, events::count(expected, {.device = "serial"}), [=] {
        events::count(events::simulate(frames, times, {.device = device}), {.device = device, .out = output});
      }};
}

}  // namespace

std::vector<Case> event_cases(const Device& device) {
  const int large = is_real_gpu(device) ? 26 : 24;
  std::vector<Case> cases;
  const auto add = [&](int bits, Input input, std::string_view remark) {
    cases.push_back({fmt::format("voxel 640x480x5 2^{}{}", bits, remark),
                     [=](const Device& on) { return voxel_work(on, int64_t{1} << bits, input); }});
  };
  for (const int bits : {large, 22, 19}) add(bits, Input::sorted, "");
  add(large, Input::shuffled, " shuffled");
  if (is_real_gpu(device)) {
    for (const int bits : {24, 22, 19}) add(bits, Input::on_host, " host to host");
  }
  const int64_t windows = is_real_gpu(device) ? 64 : 16;
  const std::pair<const char*, Render> kinds[] = {
      {"voxel 640x480x9", render_with<events::voxel_grid>},
      {"time surface", render_with<events::time_surface>},
      {"averaged time surface", render_with<events::averaged_time_surface>},
      {"stacked histogram", render_with<events::stacked_histogram>},
      {"count mask", render_with<events::count_mask>}};
  for (const auto& [name, render] : kinds)
    cases.push_back({fmt::format("{}, {} windows of 2^17", name, windows),
                     [=](const Device& on) { return window_work(on, windows, render); }});
  cases.push_back({"simulate 9 frames of 640x480", simulator_work});
  return cases;
}

}  // namespace isokern::bench
