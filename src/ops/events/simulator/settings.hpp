#pragma once

#include "isokern/events/simulator.hpp"

// What the host derives from a simulator's options.
namespace isokern::detail {

/// Throws InvalidArgument for an option out of range.
void check_simulator_options(const events::SimulatorOptions& options);

/// Each pixel's ON threshold, then each one's OFF threshold.
Array draw_thresholds(const events::SimulatorOptions& options, int64_t pixels, const Device& device);

/// The steps of pixel.cl between frames `gap_us` apart, as uint32 of shape (steps, 4).
Array plan_steps(const events::SimulatorOptions& options, int64_t gap_us, float largest_change);

}  // namespace isokern::detail
