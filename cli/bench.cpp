#include "bench/bench.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "commands/devices.hpp"
#include "common/text.hpp"
#include "isokern/error.hpp"

namespace isokern::cli {
namespace {

void print_row(const bench::Row& row) {
  fmt::print("{:<38} {:<8} {:9.4f} ms {:7.1f} GB/s {:4.0f}% of a copy's rate\n", row.name, row.device,
             row.ours.milliseconds, static_cast<double>(row.bytes) / row.ours.milliseconds / 1e6,
             100 * row.copy_milliseconds / row.ours.milliseconds);
  for (const bench::Timing& peer : row.peers) {
    fmt::print(
        "    {:<42} {:9.4f} ms {:7.2f}x{}\n", peer.name, peer.milliseconds,
        peer.milliseconds / row.ours.milliseconds,
        peer.distinct_results > 1 ? fmt::format("  ({} different results)", peer.distinct_results) : "");
  }
  std::fflush(stdout);
}

nlohmann::ordered_json to_json(const bench::Row& row) {
  auto peers = nlohmann::ordered_json::array();
  for (const bench::Timing& peer : row.peers) {
    peers.push_back({{"name", peer.name},
                     {"ms", peer.milliseconds},
                     {"ratio", peer.milliseconds / row.ours.milliseconds},
                     {"distinct_results", peer.distinct_results}});
  }
  return {{"name", row.name},
          {"device", row.device},
          {"ms", row.ours.milliseconds},
          {"bytes", row.bytes},
          {"copy_ms", row.copy_milliseconds},
          {"distinct_results", row.ours.distinct_results},
          {"peers", peers}};
}

}  // namespace

int run_bench(const std::optional<Device>& only, const std::string& filter, bool json) {
  auto rows = nlohmann::ordered_json::array();
  for (const Device& device : devices_to_run(only)) {
    // A software driver is timed only when it is named.
    if (!only && device.is_gpu() && !bench::is_real_gpu(device)) continue;
    bench::run(device, common::folded(filter), [&](const bench::Row& row) {
      rows.push_back(to_json(row));
      if (!json) print_row(row);
    });
  }
  if (rows.empty())
    throw InvalidArgument(
        fmt::format("no benchmark's name contains {}; try scan, sum, voxel or loop", common::quoted(filter)));
  if (json) {
    const nlohmann::ordered_json report = {{"machine", nlohmann::ordered_json::parse(devices_json())},
                                           {"rows", rows}};
    fmt::print("{}\n", report.dump(2));
  }
  return 0;
}

}  // namespace isokern::cli
