#include <fmt/format.h>

#include <algorithm>

#include "bench/suite.hpp"
#include "isokern/events/representations.hpp"
#include "ops/selftest/samples.hpp"

namespace isokern::bench {
namespace {

constexpr int kBins = 5;
constexpr int64_t kSpanUs = 30'000;
constexpr events::Sensor kSensor{640, 480};

/// What a user would write: float32 sums in the order of the events, which must be sorted.
void plain_voxel_loop(const events::Events& stream, const Array& output) {
  const auto* t = stream.t().data<int64_t>();
  const auto* x = stream.x().data<uint16_t>();
  const auto* y = stream.y().data<uint16_t>();
  const auto* p = stream.p().data<uint8_t>();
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
  const events::Events host = detail::random_events(count, kSensor, kSpanUs, 1);
  if (input == Input::shuffled) {
    auto* t = host.t().data<int64_t>();
    for (int64_t i = 0; i < count; ++i) t[i] = static_cast<int64_t>(detail::random_bits(9, i) % kSpanUs);
  }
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
  return cases;
}

}  // namespace isokern::bench
