#include "core/placement.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cstdlib>

#include "core/backend.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern {
namespace {

// No lock guards these, so that a fork at any moment leaves them usable.
std::atomic<Device> chosen_default{};
std::atomic<bool> default_is_chosen{false};

thread_local std::optional<Device> latest_device;

Device device_from_environment() {
  const char* name = std::getenv("ISOKERN_DEVICE");
  if (name == nullptr || detail::trimmed(name).empty()) return {};
  try {
    return {name};
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(fmt::format("ISOKERN_DEVICE: {}", error.what()));
  } catch (const DeviceUnavailable& error) {
    throw DeviceUnavailable(fmt::format("ISOKERN_DEVICE: {}", error.what()));
  }
}

bool can_meet(const Device& device, const detail::Demand& demand) {
  const bool is_plain = !demand.fp64 && !demand.fp32_math && !demand.fp32_division;
  return is_plain || !device.is_gpu() || detail::meets(detail::describe(device), demand);
}

}  // namespace

Device default_device() { return default_is_chosen ? chosen_default.load() : device_from_environment(); }

void set_default_device(std::optional<Device> device) {
  if (device) chosen_default = *device;
  default_is_chosen = device.has_value();
}

std::optional<Device> last_device() { return latest_device; }

struct detail::DeviceAccess {
  static bool is_any_gpu(const Device& device) { return device.is_any_gpu_; }
  static Device settled(Device device) {
    device.is_any_gpu_ = false;
    return device;
  }
};

Device detail::memory_of(const Device& device) {
  return device.is_gpu() ? DeviceAccess::settled(device) : Device();
}

Device detail::able_device(const Device& named, const Demand& demand) {
  if (can_meet(named, demand)) return DeviceAccess::settled(named);
  if (DeviceAccess::is_any_gpu(named)) {
    const std::optional<Device> other = best_gpu(demand);
    if (other && can_meet(*other, demand)) return *other;
  }
  // What it lacks in float32 is told by the kernel that needs it.
  if (can_meet(named, {.fp64 = demand.fp64})) return DeviceAccess::settled(named);
  throw Unsupported(fmt::format("device {} has no float64; use float32 or another device", named.name()));
}

Device detail::choose_device(const std::optional<Device>& requested, const Device& home,
                             const Demand& demand) {
  Device device = home;
  if (requested) {
    device = *requested;
  } else if (!home.is_gpu()) {
    device = default_device();
  }
  if (device.kind() == DeviceKind::automatic) {
    const bool may_move = !home.is_gpu() && may_repay_a_gpu(demand.work, threads());
    device = may_move ? faster_gpu(demand).value_or(home) : home;
    if (!can_meet(device, demand)) device = Device();
  }
  return latest_device.emplace(able_device(device, demand));
}

}  // namespace isokern
