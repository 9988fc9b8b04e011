#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "commands/devices.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "isokern/selftest.hpp"

namespace isokern::cli {
namespace {

std::vector<std::string> features_of(const DeviceInfo& info) {
  std::vector<std::string> features = {info.model, info.api};
  if (info.memory_bytes > 0) features.push_back(detail::format_bytes(static_cast<double>(info.memory_bytes)));
  if (info.backend == "cpu") {
    features.push_back(fmt::format("{}, {} thread{}", info.simd, info.threads, info.threads == 1 ? "" : "s"));
  } else {
    if (info.compute_units > 0) features.push_back(fmt::format("{} compute units", info.compute_units));
    features.emplace_back(info.fp64 ? "fp64" : "no fp64");
    features.emplace_back(info.software ? "software" : (info.integrated ? "integrated" : "discrete"));
  }
  if (!info.same_as.empty()) features.push_back("the same card as " + info.same_as);
  std::erase(features, "");
  return features;
}

}  // namespace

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
    fmt::print("{:<8} {}\n", info.name, fmt::join(features_of(info), ", "));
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
  for (const auto& [format, built] : report.at("formats").items())
    fmt::print("format {}: {}built in\n", format, built == true ? "" : "not ");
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
                        {"within_bound", result.within_bound},
                        {"passed", result.passed()}});
      if (!json && !result.passed())
        fmt::print("{}: {} gave {}, not {}\n", device.name(), result.name, result.digest, result.expected);
    }
    if (passed < std::ssize(results)) report["passed"] = false;
    report["devices"].push_back(
        {{"device", device.name()}, {"passed", passed == std::ssize(results)}, {"checks", checks}});
    if (!json)
      fmt::print(
          "{:<8} {} of {} results have the pinned digest{}{}\n", device.name(), passed, results.size(),
          std::ranges::any_of(results, &SelftestResult::within_bound) ? " or are within their bound" : "",
          is_available(device.name(), DType::float64) ? "" : " (it has no float64)");
  }
  if (json) fmt::print("{}\n", report.dump(2));
  return report["passed"] == true ? 0 : 1;
}

}  // namespace isokern::cli
