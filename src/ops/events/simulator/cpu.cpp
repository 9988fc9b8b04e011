#include <algorithm>

#include "isokern/detail/threads.hpp"
#include "ops/events/simulator/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/events/simulator/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {
namespace {

using dialect::PixelModel;
using dialect::Quad;

constexpr uint32_t kRow = 64;

/// Quads as four arrays.
struct Quads {
  uint32_t x[kRow], y[kRow], z[kRow], w[kRow];

  HWY_INLINE Quad at(uint32_t i) const { return {x[i], y[i], z[i], w[i]}; }
  HWY_INLINE void put(uint32_t i, const Quad& quad) {
    x[i] = quad.x;
    y[i] = quad.y;
    z[i] = quad.z;
    w[i] = quad.w;
  }
};

/// PixelModel::expose for a row of pixels, a step at a time, in loops that the compiler vectorises. Only the
/// few pixels that may fire are then visited one by one.
void expose_row(PixelModel model, uint32_t first) {
  Quads seen;
  Quads random{};
  float references[kRow], filtered[kRow], on_thresholds[kRow], off_thresholds[kRow];
  float errors[kRow], thresholds[kRow], crossings[kRow], noises[kRow];
  float least_draws[kRow] = {};
  uint8_t may_fire[kRow];
  PixelModel::Outlet outlets[kRow];
  for (uint32_t i = 0; i < kRow; ++i) {
    seen.put(i, model.light[first + i]);
    references[i] = dialect::as_float(model.state[first + i].x);
    filtered[i] = dialect::as_float(model.state[first + i].y);
    on_thresholds[i] = model.thresholds[first + i];
    off_thresholds[i] = model.thresholds[model.pixels + first + i];
    outlets[i] = model.open_outlet(first + i);
  }
  for (uint32_t step = 0; step < model.step_count; ++step) {
    const Quad now = model.steps[step];
    if (model.shot > 0) {
      for (uint32_t i = 0; i < kRow; ++i) {
        const Quad draws = model.draw(first + i, step);
        random.put(i, draws);
        least_draws[i] = model.uniform_of(dialect::min(draws.x, draws.z));
      }
    }
    for (uint32_t i = 0; i < kRow; ++i) {
      const auto response =
          model.respond(references[i], filtered[i], seen.at(i), on_thresholds[i], off_thresholds[i], now);
      references[i] = response.reference;
      filtered[i] = response.filtered;
      errors[i] = response.error;
      thresholds[i] = response.threshold;
      crossings[i] = response.crossings;
      noises[i] = response.noise;
    }
    for (uint32_t i = 0; i < kRow; ++i)
      may_fire[i] = std::max(crossings[i], noises[i] - least_draws[i]) > 0 ? 1 : 0;
    for (uint32_t eight = 0; eight < kRow; eight += 8) {
      uint64_t flags = 0;
      for (std::memcpy(&flags, may_fire + eight, 8); flags != 0; flags &= flags - 1) {
        const uint32_t i = eight + lowest_bit(static_cast<int64_t>(flags)) / 8;
        outlets[i] = model.fire_all(
            outlets[i], {references[i], filtered[i], errors[i], thresholds[i], crossings[i], noises[i]},
            random.at(i), now);
      }
    }
  }
  for (uint32_t i = 0; i < kRow; ++i) model.close_outlet(outlets[i], references[i], filtered[i]);
}

}  // namespace

void run_range(Stage stage, PixelModel model, uint32_t first, uint32_t end) {
  for (; stage == Stage::expose && first + kRow <= end; first += kRow) expose_row(model, first);
  for (uint64_t index = first; index < end; ++index) model.run(stage, static_cast<uint32_t>(index));
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {
namespace {

HWY_EXPORT(run_range);

void run_on_cpu(const Device& device, Stage stage, const dialect::PixelModel& model, int64_t indices) {
  const bool sorts = stage == Stage::count_digits || stage == Stage::move_by_digit;
  // Sixteen runs' counters share a cache line.
  const int64_t grain = sorts ? 16 : 4096;
  for_each_part(device, indices, grain, [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(run_range)(stage, model, static_cast<uint32_t>(begin), static_cast<uint32_t>(end));
  });
}

}  // namespace

SimulatorKernels SimulatorKernels::cpu() { return {run_on_cpu}; }

}  // namespace isokern::detail
#endif
