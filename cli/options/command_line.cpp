#include "options/command_line.hpp"

#include <utility>

#include "isokern/version.hpp"
#include "options/run.hpp"

namespace isokern::cli {

CommandLine::CommandLine() {
  app_.set_version_flag("--version", std::string(version()));
  app_.require_subcommand(0, 1);
  add_common_options(app_);
}

void CommandLine::add_common_options(CLI::App& command) {
  command.add_option("--device", device_,
                     "cpu, serial, cuda[:N], opencl[:N], webgpu[:N], metal, vulkan, dx12, gpu or auto "
                     "[ISOKERN_DEVICE, else cpu]");
  add_integer(command, "--threads", threads_, "CPU threads [all cores, up to ISOKERN_THREADS]");
}

CLI::App& CommandLine::add(CLI::App& parent, const char* name, const char* description,
                           std::function<int()> action) {
  CLI::App* command = parent.add_subcommand(name, description);
  add_common_options(*command);
  actions_[command] = std::move(action);
  return *command;
}

std::optional<Device> CommandLine::named_device() const {
  return device_ ? std::optional(default_device()) : std::nullopt;
}

int CommandLine::run(int argc, char** argv) {
  try {
    app_.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app_.exit(request);
  } catch (const CLI::ParseError& error) {
    throw InvalidArgument(std::string(error.what()) + "; see --help");
  }
  for (const auto& [command, action] : actions_) {
    if (!command->parsed()) continue;
    set_threads(threads_);
    if (device_) set_default_device(*device_);
    // Bad settings are reported before any file is read. `devices` is how one finds out what is missing.
    if (command->get_name() != "devices") default_device();
    threads();
    return action();
  }
  throw InvalidArgument("name a command; see --help");
}

int run(int argc, char** argv) {
  CommandLine line;
  add_device_commands(line);
  add_array_commands(line);
  add_event_commands(line);
  add_signal_commands(line);
  add_copula_commands(line);
  return line.run(argc, argv);
}

}  // namespace isokern::cli
