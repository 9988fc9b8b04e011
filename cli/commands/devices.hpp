#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isokern/device.hpp"

namespace isokern::cli {

int run_devices(bool json);

/// `only` if it is given, else every device present.
std::vector<Device> devices_to_run(const std::optional<Device>& only);
int run_selftest(const std::optional<Device>& only, bool json);
int run_bench(const std::optional<Device>& only, const std::string& filter, bool json);

}  // namespace isokern::cli
