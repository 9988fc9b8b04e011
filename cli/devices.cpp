#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "isokern/selftest.hpp"

namespace isokern::cli {

std::vector<Device> devices_to_run(const std::optional<Device>& only) {
  if (only) return {*only};
  std::vector<Device> all;
  for (const DeviceInfo& info : devices()) all.emplace_back(info.name);
  return all;
}

int run_devices(bool json) {
  if (json) {
    fmt::print("{}\n", devices_json());
    return 0;
  }
  for (const DeviceInfo& info : devices()) {
    const std::string abilities =
        info.backend == "cpu"
            ? fmt::format("{}, {} thread{}", info.simd, info.threads, info.threads == 1 ? "" : "s")
            : fmt::format("{} compute units, {}fp64, {}", info.compute_units, info.fp64 ? "" : "no ",
                          info.integrated ? "integrated" : "discrete");
    fmt::print("{:<8} {}, {}, {}\n", info.name, info.model,
               detail::format_bytes(static_cast<double>(info.memory_bytes)), abilities);
  }
  try {
    fmt::print("\ndefault device: {}\n", default_device().name());
  } catch (const DeviceUnavailable& error) {
    fmt::print("\ndefault device: none; {}\n", error.what());
  }
  const auto report = nlohmann::json::parse(devices_json());
  for (const auto& backend : report.at("backends")) {
    const auto reason = backend.at("reason").get<std::string>();
    fmt::print("back end {}: {}{}\n", backend.at("name").get<std::string>(),
               backend.at("built") == true ? (reason.empty() ? "built in" : "built in, but ") : "", reason);
  }
  return 0;
}

int run_selftest(const std::optional<Device>& only, bool json) {
  nlohmann::ordered_json report = {{"passed", true}, {"devices", nlohmann::json::array()}};
  for (const Device& device : devices_to_run(only)) {
    const std::vector<SelftestResult> results = selftest(device);
    const auto passed = std::ranges::count_if(results, &SelftestResult::passed);
    nlohmann::ordered_json checks;
    for (const SelftestResult& result : results) {
      checks.push_back({{"name", result.name},
                        {"digest", result.digest},
                        {"expected", result.expected},
                        {"passed", result.passed()}});
      if (!json && !result.passed())
        fmt::print("{}: {} gave {}, not {}\n", device.name(), result.name, result.digest, result.expected);
    }
    if (passed < std::ssize(results)) report["passed"] = false;
    report["devices"].push_back(
        {{"device", device.name()}, {"passed", passed == std::ssize(results)}, {"checks", checks}});
    if (!json)
      fmt::print("{:<8} {} of {} results have the pinned digest\n", device.name(), passed, results.size());
  }
  if (json) fmt::print("{}\n", report.dump(2));
  return report["passed"] == true ? 0 : 1;
}

}  // namespace isokern::cli
