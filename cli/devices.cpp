#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "commands/devices.hpp"
#include "common/text.hpp"
#include "isokern/error.hpp"
#include "isokern/selftest.hpp"

namespace isokern::cli {
namespace {

std::vector<std::string> features_of(const DeviceInfo& info) {
  std::vector<std::string> features = {info.model, info.api};
  if (info.memory_bytes > 0) features.push_back(common::format_bytes(static_cast<double>(info.memory_bytes)));
  if (info.backend == "cpu") {
    features.push_back(fmt::format("{}, {} thread{}", info.simd, info.threads, info.threads == 1 ? "" : "s"));
  } else {
    if (info.compute_units > 0) features.push_back(fmt::format("{} compute units", info.compute_units));
    features.emplace_back(info.fp64 ? "fp64" : "no fp64");
    if (!info.fp32_math) features.emplace_back("no fp32 subnormals");
    if (!info.fp32_division) features.emplace_back("no correctly rounded fp32 division");
    features.emplace_back(info.software ? "software" : (info.integrated ? "integrated" : "discrete"));
  }
  if (!info.same_as.empty()) features.push_back("the same card as " + info.same_as);
  std::erase(features, "");
  return features;
}

nlohmann::ordered_json json_of(const Device& device, const SelftestReport& report) {
  nlohmann::ordered_json json = {{"device", device.name()},
                                 {"passed", std::ranges::all_of(report, &SelftestResult::passed)},
                                 {"checks", nlohmann::json::array()},
                                 {"skipped", nlohmann::json::array()}};
  for (const SelftestResult& result : report) {
    json["checks"].push_back({{"name", result.name},
                              {"digest", result.digest},
                              {"expected", result.expected},
                              {"within_bound", result.within_bound},
                              {"passed", result.passed()}});
  }
  for (const auto& [name, reason] : report.skipped)
    json["skipped"].push_back({{"name", name}, {"reason", reason}});
  return json;
}

void print_report(const Device& device, const SelftestReport& report) {
  for (const SelftestResult& result : report) {
    if (!result.passed())
      fmt::print("{}: {} gave {}, not {}\n", device.name(), result.name, result.digest, result.expected);
  }
  fmt::print("{:<8} {} of {} results have the pinned digest{}{}\n", device.name(),
             std::ranges::count_if(report, &SelftestResult::passed), report.size() + report.skipped.size(),
             std::ranges::any_of(report, &SelftestResult::within_bound) ? " or are within their bound" : "",
             report.skipped.empty() ? "" : fmt::format("; {} skipped", report.skipped.size()));
  std::map<std::string_view, std::vector<std::string_view>> names_by_reason;
  for (const auto& [name, reason] : report.skipped) names_by_reason[reason].push_back(name);
  for (const auto& [reason, names] : names_by_reason)
    fmt::print("         skipped {} ({}): {}\n", names.size(), reason, fmt::join(names, ", "));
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
    const SelftestReport results = selftest(device);
    report["devices"].push_back(json_of(device, results));
    if (report["devices"].back()["passed"] == false) report["passed"] = false;
    if (!json) print_report(device, results);
  }
  if (json) fmt::print("{}\n", report.dump(2));
  return report["passed"] == true ? 0 : 1;
}

}  // namespace isokern::cli
