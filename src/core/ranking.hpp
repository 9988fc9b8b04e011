#pragma once

#include <span>

#include "core/cost.hpp"
#include "isokern/device.hpp"

// Which GPU is best, judged by descriptions alone.
namespace isokern::detail {

/// What a call asks of the GPU that is chosen for it.
struct Demand {
  bool fp64 = false;
  bool fp32_math = false;
  bool fp32_division = false;
  Work work{};
};

/// Whether work takes quotients or square roots of floats.
enum class Divides : bool { no, yes };

/// For signals and copulas, which do more with floats than add them.
Demand math_demand(DType dtype, Divides divides, const Work& work = {});

bool meets(const DeviceInfo& gpu, const Demand& demand);

/// The best of `gpus`, or null if there are none. Hardware comes before software, then what meets the
/// demand, then discrete before integrated, then CUDA, since makers count compute units differently and only
/// CUDA runs lambdas, then more compute units. Of that card's entries, the one that can do the most wins. Of
/// equals the first wins.
const DeviceInfo* best_of(std::span<const DeviceInfo> gpus, const Demand& demand = {});

/// The GPU that does the demand's work on host data soonest and with the CPU's bits, or null if `threads` of
/// the CPU do it sooner.
const DeviceInfo* fastest_of(std::span<const DeviceInfo> gpus, const Demand& demand, int threads);

/// Sets `same_as` where an earlier device is the same card behind another driver.
void link_cards(std::span<DeviceInfo> gpus);

}  // namespace isokern::detail
