#include "core/placement.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cstdlib>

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

}  // namespace

Device default_device() { return default_is_chosen ? chosen_default.load() : device_from_environment(); }

void set_default_device(std::optional<Device> device) {
  if (device) chosen_default = *device;
  default_is_chosen = device.has_value();
}

std::optional<Device> last_device() { return latest_device; }

Device detail::choose_device(const std::optional<Device>& requested, const Device& home,
                             bool worth_uploading) {
  Device device = home;
  if (requested) {
    device = *requested;
  } else if (!home.is_gpu()) {
    device = default_device();
  }
  if (device.kind() == DeviceKind::automatic) {
    device = !home.is_gpu() && worth_uploading && is_available("gpu") ? Device("gpu") : home;
  }
  latest_device = device;
  return device;
}

}  // namespace isokern
