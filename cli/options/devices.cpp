#include "commands/devices.hpp"

#include "options/command_line.hpp"

namespace isokern::cli {

void add_device_commands(CommandLine& line) {
  auto& json = line.kept<bool>();
  auto& filter = line.kept<std::string>();
  add_json(line.add(line.app(), "devices", "List the devices and the back ends",
                    [&] { return run_devices(json); }),
           json);
  add_json(line.add(line.app(), "selftest",
                    "Check every operation against pinned digests, on each device or on --device",
                    [&] { return run_selftest(line.named_device(), json); }),
           json);
  CLI::App& bench =
      line.add(line.app(), "bench", "Time the operations beside their peers, on each device or on --device",
               [&] { return run_bench(line.named_device(), filter, json); });
  bench.add_option("filter", filter, "Run the rows whose name contains this");
  add_json(bench, json);
}

}  // namespace isokern::cli
