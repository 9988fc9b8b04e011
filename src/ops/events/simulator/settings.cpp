#include "ops/events/simulator/settings.hpp"

#include <algorithm>
#include <cmath>

#include "core/checked_range.hpp"
#include "isokern/detail/threads.hpp"
#include "math/dialect.hpp"

namespace isokern::detail {
namespace {

/// Two standard normal numbers by Marsaglia's polar method, which needs no sine.
std::pair<float, float> draw_normals(uint64_t seed, uint32_t pixel) {
  constexpr uint32_t kPurpose = 1;
  const auto centred = [](uint32_t bits) {
    return static_cast<float>(static_cast<int32_t>(bits)) * 0x1p-31F;
  };
  for (uint32_t attempt = 0;; ++attempt) {
    const dialect::Quad bits = dialect::philox({pixel, attempt, 0, kPurpose}, static_cast<uint32_t>(seed),
                                               static_cast<uint32_t>(seed >> 32));
    const float u = centred(bits.x);
    const float v = centred(bits.y);
    const float square = u * u + v * v;
    if (square == 0 || square >= 1) continue;
    const float scale = std::sqrt(-2 * dialect::natural_log(square) / square);
    return {u * scale, v * scale};
  }
}

}  // namespace

void check_simulator_options(const events::SimulatorOptions& options) {
  constexpr int kMostSteps = 4096;
  checked_range("simulate", "pos", options.pos, 0.001F, 100.0F);
  checked_range("simulate", "neg", options.neg, 0.001F, 100.0F);
  checked_range("simulate", "sigma", options.sigma, 0.0F, 100.0F);
  checked_range<int64_t>("simulate", "refractory_us", options.refractory_us, 0, INT32_MAX);
  if (options.cutoff_hz != 0)
    checked_range("simulate", "cutoff_hz, unless it is 0,", options.cutoff_hz, 1e-6F, 1e9F);
  checked_range("simulate", "leak_hz", options.leak_hz, 0.0F, 1e6F);
  checked_range("simulate", "shot_hz", options.shot_hz, 0.0F, 1e9F);
  checked_range("simulate", "white", options.white.value_or(1), 1e-30, 1e30);
  checked_range("simulate", "gamma", options.gamma.value_or(1), 0.1, 10.0);
  checked_range("simulate", "steps", options.steps.value_or(1), 1, kMostSteps);
  checked_range("simulate", "max_steps", options.max_steps, 1, kMostSteps);
}

Array draw_thresholds(const events::SimulatorOptions& options, int64_t pixels, const Device& device) {
  constexpr int64_t kPixelsAtOnce = 1 << 14;
  const Array thresholds = Array::empty({2 * pixels}, DType::float32);
  auto* values = thresholds.data<float>();
  const auto spread = [&](float base, float normal) {
    return std::max({base + options.sigma * normal, 0.1F * base, 0.001F});
  };
  for_each_part(device, pixels, kPixelsAtOnce, [&](int64_t begin, int64_t end) {
    for (int64_t pixel = begin; pixel < end; ++pixel) {
      const auto [on, off] = draw_normals(options.seed, static_cast<uint32_t>(pixel));
      values[pixel] = spread(options.pos, on);
      values[pixels + pixel] = spread(options.neg, off);
    }
  });
  return thresholds.to(device);
}

Array plan_steps(const events::SimulatorOptions& options, int64_t gap_us, float largest_change) {
  Array steps;
  with_standard_floats([&] {
    const int adaptive =
        std::clamp(static_cast<int>(std::ceil(largest_change / options.pos)), 1, options.max_steps);
    const int count = options.steps.value_or(gap_us == 0 ? 1 : adaptive);
    steps = Array::empty({count, 4}, DType::uint32);
    for (int step = 0; step < count; ++step) {
      const auto start = static_cast<uint32_t>(gap_us * step / count);
      const auto length = static_cast<uint32_t>(gap_us * (step + 1) / count) - start;
      static_cast<dialect::Quad*>(steps.raw_data())[step] = {
          start, length, dialect::as_uint(static_cast<float>(length / 1e6)),
          dialect::as_uint(static_cast<float>(step + 1) / static_cast<float>(count))};
    }
  });
  return steps;
}

}  // namespace isokern::detail
