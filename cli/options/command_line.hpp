#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <memory>

#include "common/text.hpp"
#include "isokern/device.hpp"
#include "isokern/error.hpp"

// Each file of this folder declares the options of one family of commands. Its header in commands/ holds them
// as the user typed them, with the functions that carry the commands out and return the exit code.
namespace isokern::cli {

class CommandLine {
 public:
  CommandLine();

  CLI::App& app() { return app_; }

  /// A command, with the options that all take.
  CLI::App& add(CLI::App& parent, const char* name, const char* description, std::function<int()> action);

  /// A place for arguments, which lasts until the command has run.
  template <class Arguments>
  Arguments& kept() {
    return *static_cast<Arguments*>(kept_.emplace_back(std::make_shared<Arguments>()).get());
  }

  std::optional<Device> named_device() const;

  int run(int argc, char** argv);

 private:
  void add_common_options(CLI::App& command);

  CLI::App app_{"Data-parallel kernels that give the same bits on the CPU, CUDA and OpenCL.", "isokern"};
  std::map<const CLI::App*, std::function<int()>> actions_;
  std::vector<std::shared_ptr<void>> kept_;
  std::optional<std::string> device_;
  std::optional<int> threads_;
};

void add_device_commands(CommandLine& line);
void add_array_commands(CommandLine& line);
void add_event_commands(CommandLine& line);
void add_signal_commands(CommandLine& line);
void add_copula_commands(CommandLine& line);

/// CLI11's own conversion reads 010 as octal, and takes an empty value for none.
template <class Number, class Target>
CLI::Option* add_number(CLI::App& command, const char* name, Target& target, const char* description,
                        const char* expected) {
  const auto parse = [name, expected, &target](const std::string& text) {
    const auto number = common::parse_number<Number>(common::trimmed(text));
    if (!number)
      throw InvalidArgument(std::string(name) + " needs " + expected + ", not " + common::quoted(text));
    const Number value = *number;
    target = value;
  };
  return command.add_option_function<std::string>(name, parse, description)
      ->type_name(std::is_integral_v<Number> ? "INT" : "NUMBER");
}

template <class Target>
void add_integer(CLI::App& command, const char* name, Target& target, const char* description) {
  add_number<int>(command, name, target, description, "a whole number below 2^31");
}

inline void add_real(CLI::App& command, const char* name, std::optional<double>& target,
                     const char* description) {
  add_number<double>(command, name, target, description, "a number such as 2.5");
}

inline void add_json(CLI::App& command, bool& json) { command.add_flag("--json", json, "Print JSON"); }

}  // namespace isokern::cli
