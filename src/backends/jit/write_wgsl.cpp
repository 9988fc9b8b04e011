#include <fmt/format.h>

#include <array>

#include "backends/jit/module.hpp"

namespace isokern::detail::jit {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 11> kRenamed = {{
    {"sync_group", "workgroupBarrier"},
    {"clz", "countLeadingZeros"},
    {"atomic_add", "atomicAdd"},
    {"atomic_and", "atomicAnd"},
    {"atomic_max", "atomicMax"},
    {"atomic_or", "atomicOr"},
    {"atomic_get", "atomicLoad"},
    {"atomic_put", "atomicStore"},
    {"make64", "u64"},
    {"make_quad", "Quad"},
    {"make_c64", "c64"},
}};

/// WGSL has no narrow integers: such an array is read as words.
int packed_per_word(const std::string& type) { return type == "u8" ? 4 : (type == "u16" ? 2 : 0); }

// All are writable, since one buffer cannot be bound for reading and for writing at once.
std::string write_buffer(const Module::Variable& buffer, size_t binding) {
  const int per_word = packed_per_word(buffer.type);
  std::string text = fmt::format("@group(0) @binding({}) var<storage, read_write> {}: array<{}>;\n", binding,
                                 buffer.name, per_word != 0 ? "u32" : buffer.type);
  if (per_word == 0) return text;
  return text +
         fmt::format("fn {0}_at(i: u32) -> u32 {{ return ({0}[i / {1}u] >> (i % {1}u * {2}u)) & {3}u; }}\n",
                     buffer.name, per_word, 32 / per_word, (1 << 32 / per_word) - 1);
}

bool is_type(const Module& module, const std::string& token) {
  return token == "u32" || token == "u64" || token == "Quad" || token == "f32" || token == "c64" ||
         token == "bool" || has_named(module.structs, token);
}

std::string write_body(const Module& module, Tokens body) {
  for (size_t i = 1; i + 1 < body.size(); ++i) {
    if (is_type(module, body[i]) && is_word(body[i + 1])) {
      const bool constant = body[i - 1] == "const";
      if (constant) body[i - 1] = " ";
      body[i + 1] += ": " + body[i];
      body[i++] = constant ? "let" : "var";
    } else if (const auto buffer = find_named(module.buffers, body[i]);
               buffer != module.buffers.end() && body[i + 1] == "[") {
      const bool packed = packed_per_word(buffer->type) != 0;
      body[closing(body, i + 1)] = packed ? "))" : ")]";
      body[i + 1] = fmt::format("{}parameters.{}.x + (", packed ? '(' : '[', start_of(buffer->name));
      if (packed) body[i] += "_at";
    } else if (const auto* renamed =
                   std::ranges::find(kRenamed, body[i], [](const auto& pair) { return pair.first; });
               renamed != kRenamed.end()) {
      body[i] = renamed->second;
    }
  }
  return joined(body);
}

std::string write_variables(const std::vector<Module::Variable>& variables) {
  std::string text;
  for (const auto& variable : variables) text += fmt::format("{}: {}, ", variable.name, variable.type);
  return text;
}

}  // namespace

std::string write_wgsl(const Module& module) {
  std::string text(embedded_source("backends/webgpu/prelude.wgsl"));
  for (const auto& [name, members] : module.structs)
    text += fmt::format("struct {} {{ {}}}\n", name, write_variables(members));
  for (size_t binding = 0; binding < module.buffers.size(); ++binding)
    text += write_buffer(module.buffers[binding], binding);
  text += fmt::format("@group(0) @binding({}) var<uniform> parameters: Parameters;\n", module.buffers.size());
  for (const auto& array : module.shared)
    text += fmt::format("var<workgroup> {}: array<{}, {}>;\n", array.name, array.type, array.count);
  for (const auto& array : module.privates)
    text += fmt::format("var<private> {}: array<{}, {}>;\n", array.name, array.type, array.count);
  for (const auto& function : module.functions) {
    text += fmt::format("fn {}({}) {} {}", function.name, write_variables(function.arguments),
                        function.result == "void" ? "" : "-> " + function.result,
                        write_body(module, function.body));
  }
  text += fmt::format(
      "@compute @workgroup_size({}) fn {}(@builtin(local_invocation_index) place: u32, "
      "@builtin(workgroup_id) group: vec3<u32>) {{\n"
      "thread_index = place;\ngroup_index = parameters.{} + group.x;\n{}();\n}}\n",
      module.group_threads, kEntryPoint, kFirstGroup, module.functions.back().name);
  // The name is reserved there.
  for (size_t at = 0; (at = text.find("u64", at)) != std::string::npos;) text[at] = 'U';
  return text;
}

}  // namespace isokern::detail::jit
