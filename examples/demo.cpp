// Films a moving scene with a simulated event camera, draws its voxel grid, scans an array, and shows
// that every device gives the same bits. Usage: demo [PICTURE.png]
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <exception>
#include <isokern/isokern.hpp>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace ik = isokern;

namespace {

constexpr ik::events::Sensor kSensor{320, 240};

/// The luma of a ball that is thrown past a turning fan. `time` goes from 0 to 1.
float brightness(int x, int y, double time) {
  const double ball = std::hypot(x - (40 + 240 * time), y - (200 - 560 * time * (1 - time)));
  if (ball < 22) return 0.9F;
  const bool on_blade =
      std::hypot(x - 160, y - 165) < 62 && std::sin(3 * std::atan2(y - 165, x - 160) - 7 * time) > 0.4;
  return on_blade ? 0.12F : 0.3F;
}

ik::events::Events film() {
  constexpr int kFrames = 100;
  constexpr int64_t kFrameUs = 2000;
  ik::events::Simulator camera({.cutoff_hz = 1000, .leak_hz = 0.1F, .shot_hz = 0.5F, .device = "cpu"});
  std::vector<ik::events::Events> parts;
  for (int frame = 0; frame <= kFrames; ++frame) {
    const std::vector<float> luma =
        ik::parallel_map(ik::Range("cpu", int64_t{kSensor.width} * kSensor.height), [=](int64_t pixel) {
          return brightness(static_cast<int>(pixel % kSensor.width), static_cast<int>(pixel / kSensor.width),
                            1.0 * frame / kFrames);
        });
    parts.push_back(
        camera.process(ik::Array::from(luma).reshape({kSensor.height, kSensor.width}), frame * kFrameUs));
  }
  return ik::events::concatenate(parts);
}

ik::Array noise(size_t count) {
  std::minstd_rand generator;
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(generator() % 2001) / 1000 - 1;
  return ik::Array::from(values);
}

/// Prints the best of five times and the result's digest, and returns the digest.
template <class Work>
std::string show(const ik::Device& device, const Work& work) {
  const ik::Array result = work();
  double best_ms = INFINITY;
  for (int run = 0; run < 5; ++run) {
    ik::fence(device);
    const auto start = std::chrono::steady_clock::now();
    work();
    ik::fence(device);
    best_ms = std::min(
        best_ms, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::string digest = ik::digest(result);
  std::printf("  %8.3f ms  %s", best_ms, digest.c_str());
  return digest;
}

}  // namespace

int main(int argc, char** argv) try {
  const char* picture = argc > 1 ? argv[1] : "demo.png";
  const ik::events::Events scene = film();
  const ik::Array values = noise(1 << 24);
  ik::events::VoxelOptions voxels{.bins = 6, .device = "cpu"};
  ik::events::write_png(picture, ik::events::voxel_grid(scene, voxels));
  std::printf("Drew the voxel grid of %s events in %s\n\n", std::to_string(scene.size()).c_str(), picture);

  std::printf("%-8s  %29s  %29s\n", "device", "voxel grid", "scan of 2^24 floats");
  std::set<std::string> outcomes;
  for (const ik::DeviceInfo& info : ik::devices()) {
    const ik::Device device(info.name);
    const ik::events::Events events = scene.to(device);
    const ik::Array input = values.to(device);
    voxels.device = device;
    std::printf("%-8s", info.name.c_str());
    const std::string grid = show(device, [&] { return ik::events::voxel_grid(events, voxels); });
    outcomes.insert(grid + show(device, [&] { return ik::scan(input, {.device = device}); }));
    std::printf("\n");
  }
  if (const ik::Availability gpu = ik::availability("cuda"); !gpu) std::printf("(%s)\n", gpu.reason.c_str());
  std::printf("\n%s\n", outcomes.size() == 1 ? "Every device gave the same bits." : "The devices disagree.");
  return outcomes.size() == 1 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
