#include <fmt/format.h>

#include "backends/jit/module.hpp"

// OpenCL C has no variables outside functions, so every function is handed all of them.
namespace isokern::detail::jit {
namespace {

struct Globals {
  std::string declared = "const Parameters parameters, const u32 thread_index, const u32 group_index";
  std::string passed = "parameters, thread_index, group_index";

  void add(const std::vector<Module::Variable>& variables, std::string_view space) {
    for (const Module::Variable& variable : variables) {
      declared += fmt::format(", {} {}* {}", space, variable.type, variable.name);
      passed += ", " + variable.name;
    }
  }
};

std::string write_function(const Module& module, const Module::Function& function, const Globals& globals) {
  std::string arguments = globals.declared;
  for (const auto& argument : function.arguments)
    arguments += fmt::format(", const {} {}", argument.type, argument.name);
  Tokens body = function.body;
  for (size_t i = 0; i + 2 < body.size(); ++i) {
    if (body[i + 1] == "(" && has_named(module.functions, body[i]))
      body[i + 1] += globals.passed + (body[i + 2] == ")" ? "" : ",");
  }
  return fmt::format("static inline __attribute__((always_inline)) {} {}({}) {}", function.result,
                     function.name, arguments, joined(body));
}

std::string write_entry(const Module& module, const Globals& globals) {
  std::string arguments;
  std::string setup;
  for (const auto& buffer : module.buffers) {
    arguments += fmt::format("global {}* {}, ", buffer.type, buffer.name);
    setup += fmt::format("{} += as_ulong(parameters.{});\n", buffer.name, start_of(buffer.name));
  }
  for (const auto& array : module.shared)
    setup += fmt::format("local {} {}[{}];\n", array.type, array.name, array.count);
  for (const auto& array : module.privates)
    setup += fmt::format("{} {}[{}];\n", array.type, array.name, array.count);
  return fmt::format(
      "kernel __attribute__((reqd_work_group_size({}, 1, 1))) void {}({}const Parameters parameters) {{\n"
      "const u32 thread_index = get_local_id(0);\n"
      "const u32 group_index = parameters.{} + get_group_id(0);\n"
      "{}{}({});\n}}\n",
      module.group_threads, kEntryPoint, arguments, kFirstGroup, setup, module.functions.back().name,
      globals.passed);
}

}  // namespace

std::string write_opencl(const Module& module) {
  std::string text(embedded_source("backends/opencl/prelude.cl"));
  for (const auto& [name, members] : module.structs) {
    text += "typedef struct {\n";
    for (const auto& member : members) text += fmt::format("{} {};\n", member.type, member.name);
    text += fmt::format("}} {};\n", name);
  }
  Globals globals;
  globals.add(module.buffers, "global");
  globals.add(module.shared, "local");
  globals.add(module.privates, "private");
  for (const auto& function : module.functions) text += write_function(module, function, globals);
  return text + write_entry(module, globals);
}

}  // namespace isokern::detail::jit
