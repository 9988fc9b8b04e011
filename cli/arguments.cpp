#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <utility>

#include "commands.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "isokern/version.hpp"

namespace isokern::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", std::string(version()));
    app_.require_subcommand(0, 1);
    add_common_options(app_);
    add_device_commands();
    add_array_commands();
    add_event_commands();
  }

  int run(int argc, char** argv) {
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

 private:
  /// CLI11's own conversion reads 010 as octal, and takes an empty value for none.
  template <class Target>
  static void add_integer(CLI::App& command, const char* name, Target& target, const char* description) {
    const auto parse = [name, &target](const std::string& text) {
      const auto number = detail::parse_integer(detail::trimmed(text));
      if (!number || !std::in_range<int>(*number)) {
        throw InvalidArgument(std::string(name) + " needs a whole number below 2^31, not " +
                              detail::quoted(text));
      }
      target = static_cast<int>(*number);
    };
    command.add_option_function<std::string>(name, parse, description)->type_name("INT");
  }

  void add_common_options(CLI::App& command) {
    command.add_option("--device", device_,
                       "cpu, serial, cuda[:N], opencl[:N], webgpu[:N], metal, vulkan, dx12, gpu or auto "
                       "[ISOKERN_DEVICE, else cpu]");
    add_integer(command, "--threads", threads_, "CPU threads [all cores, up to ISOKERN_THREADS]");
  }

  CLI::App& add(CLI::App& parent, const char* name, const char* description, std::function<int()> action) {
    CLI::App* command = parent.add_subcommand(name, description);
    add_common_options(*command);
    actions_[command] = std::move(action);
    return *command;
  }

  void add_json(CLI::App& command) { command.add_flag("--json", json_, "Print JSON"); }

  std::optional<Device> named_device() const {
    return device_ ? std::optional(default_device()) : std::nullopt;
  }

  void add_device_commands() {
    add_json(
        add(app_, "devices", "List the devices and the back ends", [this] { return run_devices(json_); }));
    add_json(add(app_, "selftest",
                 "Check every operation against pinned digests, on each device or on --device",
                 [this] { return run_selftest(named_device(), json_); }));
    CLI::App& bench =
        add(app_, "bench", "Time the operations beside their peers, on each device or on --device",
            [this] { return run_bench(named_device(), filter_, json_); });
    bench.add_option("filter", filter_, "Run the rows whose name contains this");
    add_json(bench);
  }

  void add_array_commands() {
    CLI::App& scan =
        add(app_, "scan", "Prefix sums, minima or maxima of an array", [this] { return run_scan(scan_); });
    scan.add_option("input", scan_.input, "A .npy file")->required();
    scan.add_option("-o,--output", scan_.output, "The .npy file to write")->required();
    scan.add_option("--op", scan_.op, "sum, min or max [sum]");
    scan.add_flag("--exclusive", scan_.exclusive, "Leave each element out of its own result");
    scan.add_option("--segments", scan_.segments, "A .npy file that is non-zero where a segment starts");
    add_integer(scan, "--axis", scan_.axis, "The axis to scan [the last]");

    CLI::App& reduce =
        add(app_, "reduce", "The sum, an extreme or its index", [this] { return run_reduce(reduce_); });
    reduce.add_option("input", reduce_.input, "A .npy file")->required();
    reduce.add_option("-o,--output", reduce_.output, "Write a .npy file instead of printing");
    reduce.add_option("--op", reduce_.op, "sum, min, max, argmin or argmax [sum]");
    reduce.add_flag("--exact", reduce_.exact, "Round the sum once, correctly");
    add_integer(reduce, "--axis", reduce_.axis, "The axis to remove [all of them]");
  }

  static void add_recording(CLI::App& command, RecordingArguments& recording) {
    command.add_option("file", recording.file, "A Prophesee .raw recording")->required();
    command.add_option("--format", recording.format, "evt2 or evt3, if the file does not tell");
    command.add_option("--sensor", recording.sensor, "The sensor's size, such as 640x480 [the file's]");
  }

  void add_event_commands() {
    CLI::App& events = *app_.add_subcommand("events", "Event-camera recordings");
    events.require_subcommand(0, 1);
    CLI::App& info =
        add(events, "info", "Describe a recording", [this] { return run_events_info(recording_, json_); });
    add_recording(info, recording_);
    add_json(info);

    CLI::App& render = add(events, "render", "Turn a recording into a tensor or a picture",
                           [this] { return run_events_render(render_); });
    add_recording(render, render_.recording);
    render.add_option("--as", render_.kind, "count, polarity or voxel")->required();
    render.add_option("-o,--output", render_.output, "The .npy or .png file to write")->required();
    add_integer(render, "--bins", render_.bins, "Voxel bins [9 for eventcv, 5 for e2vid, 10 for tonic]");
    render.add_option("--window", render_.window,
                      "The time before the newest event that eventcv voxels cover [30ms]");
    render.add_option("--convention", render_.convention, "eventcv, e2vid or tonic voxels [eventcv]");
    render.add_flag("--normalize", render_.normalize, "Scale counts to uint8");
    render.add_option("--out-of-range", render_.out_of_range,
                      "error or drop, for events off the sensor [error]");
  }

  CLI::App app_{"Data-parallel kernels that give the same answer on every device.", "isokern"};
  std::map<const CLI::App*, std::function<int()>> actions_;
  std::optional<std::string> device_;
  std::optional<int> threads_;
  bool json_ = false;
  std::string filter_;
  ScanArguments scan_;
  ReduceArguments reduce_;
  RecordingArguments recording_;
  RenderArguments render_;
};

}  // namespace

int run(int argc, char** argv) { return CommandLine().run(argc, argv); }

}  // namespace isokern::cli
