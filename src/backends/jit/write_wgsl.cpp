#include <fmt/format.h>

#include <algorithm>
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

/// WGSL has no narrow integers: such an array is held as words.
int packed_per_word(const std::string& type) { return type == "u8" ? 4 : (type == "u16" ? 2 : 0); }

/// Whether the name at `i` starts an assignment to an element.
bool starts_store(const Tokens& body, size_t i) {
  return body[i + 1] == "[" && body[closing(body, i + 1) + 1] == "=";
}

bool is_stored_to(const Module& module, const Module::Variable& buffer) {
  return std::ranges::any_of(module.functions, [&](const Module::Function& function) {
    for (size_t i = 0; i < function.body.size(); ++i) {
      if (function.body[i] == buffer.name && starts_store(function.body, i)) return true;
    }
    return false;
  });
}

// All are writable, since one buffer cannot be bound for reading and for writing at once.
std::string write_buffer(const Module& module, size_t binding) {
  const Module::Variable& buffer = module.buffers[binding];
  const auto declared = [&](std::string_view type) {
    return fmt::format("@group(0) @binding({}) var<storage, read_write> {}: array<{}>;\n", binding,
                       buffer.name, type);
  };
  const int per_word = packed_per_word(buffer.type);
  if (per_word == 0) return declared(buffer.type);
  const std::string word = fmt::format("{}[i / {}u]", buffer.name, per_word);
  const std::string shift = fmt::format("(i % {}u * {}u)", per_word, 32 / per_word);
  const int mask = (1 << 32 / per_word) - 1;
  const auto reader = [&](const std::string& bits) {
    return fmt::format("fn {}_at(i: u32) -> u32 {{ return ({} >> {}) & {}u; }}\n", buffer.name, bits, shift,
                       mask);
  };
  if (!is_stored_to(module, buffer)) return declared("u32") + reader(word);
  // Other threads write the rest of the word.
  return declared("atomic_u32") + reader(fmt::format("atomicLoad(&{})", word)) +
         fmt::format(
             "fn {0}_put(i: u32, value: u32) {{\n"
             "atomicAnd(&{1}, ~({3}u << {2}));\natomicOr(&{1}, (value & {3}u) << {2});\n}}\n",
             buffer.name, word, shift, mask);
}

/// Rewrites the subscript after the buffer's name at `i`.
void write_subscript(Tokens& body, size_t i, const Module::Variable& buffer) {
  const bool packed = packed_per_word(buffer.type) != 0;
  const size_t end = closing(body, i + 1);
  if (packed && starts_store(body, i)) {
    body[i] += "_put";
    body[end] = ")";
    body[end + 1] = ",";
    body.insert(std::find(body.begin() + static_cast<ptrdiff_t>(end), body.end(), ";"), ")");
  } else {
    if (packed) body[i] += "_at";
    body[end] = packed ? "))" : ")]";
  }
  body[i + 1] = fmt::format("{}parameters.{}.x + (", packed ? '(' : '[', start_of(buffer.name));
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
      write_subscript(body, i, *buffer);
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
  for (size_t binding = 0; binding < module.buffers.size(); ++binding) text += write_buffer(module, binding);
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
