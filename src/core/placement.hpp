#pragma once

#include <optional>

#include "core/ranking.hpp"
#include "isokern/device.hpp"

namespace isokern::detail {

/// The device that an operation runs on: `requested`, else the GPU that is the input's `home`, else
/// the default. `auto` keeps work beside its data, unless a GPU does the demand's work on host data sooner.
/// The result is recorded for last_device(). Throws Unsupported if it lacks a needed float64.
Device choose_device(const std::optional<Device>& requested, const Device& home, const Demand& demand);

/// `named`, or if that is `gpu` and falls short, the best one that meets the demand. Throws Unsupported
/// if neither has a needed float64.
Device able_device(const Device& named, const Demand& demand);

/// The best GPU on any back end, never a software one.
std::optional<Device> best_gpu(const Demand& demand);

/// The GPU that does the work on host data sooner than the CPU, if there is one. Asking starts the drivers.
std::optional<Device> faster_gpu(const Demand& demand);

/// The device whose memory `device` works in: itself for a GPU, else `cpu`.
Device memory_of(const Device& device);

}  // namespace isokern::detail
