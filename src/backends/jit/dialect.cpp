#include "backends/jit/dialect.hpp"

#include <algorithm>
#include <set>

#include "backends/jit/module.hpp"

namespace isokern::detail::jit {
namespace {

using Variable = Module::Variable;

int64_t bytes_of(const std::string& type) {
  if (type == "u8") return 1;
  if (type == "u16") return 2;
  if (type == "Quad" || type == "c128") return 16;
  return type == "u64" || type == "f64" || type == "c64" ? 8 : 4;
}

/// Of "type name" pairs with one separator after each.
std::vector<Variable> variables_in(const Tokens& tokens, size_t open) {
  std::vector<Variable> variables;
  for (size_t i = open + 1, end = closing(tokens, open); i < end; i += 3)
    variables.push_back({tokens[i], tokens[i + 1]});
  return variables;
}

class Parser {
 public:
  explicit Parser(const KernelName& name) {
    module_.group_threads =
        std::ranges::find(name.constants, "THREADS", &Constants::value_type::first)->second;
    const Tokens tokens = preprocess(name.file, name.constants);
    for (size_t i = 0; i < tokens.size();) i = read_declaration(tokens, i);
    keep_used_by(std::string(name.function));
    lay_out_parameters();
  }

  const Module& module() const { return module_; }
  const Interface& interface() const { return interface_; }

 private:
  /// Returns the position after it.
  size_t read_declaration(const Tokens& tokens, size_t i) {
    if (tokens[i] == "typedef") {
      const size_t end = closing(tokens, i + 2);
      module_.structs.push_back({tokens[end + 1], variables_in(tokens, i + 2)});
      return end + 3;
    }
    if (tokens[i + 1] == "(") {
      const size_t end = closing(tokens, i + 1);
      list_for(tokens[i]).push_back(
          {tokens[i + 2], tokens[i + 4], joined(slice(tokens, std::min(i + 6, end), end))});
      return end + 2;
    }
    const size_t body = closing(tokens, i + 2) + 1;
    const size_t end = closing(tokens, body) + 1;
    module_.functions.push_back(
        {tokens[i], tokens[i + 1], variables_in(tokens, i + 2), slice(tokens, body, end)});
    return end;
  }

  std::vector<Variable>& list_for(const std::string& keyword) {
    if (keyword == "BUFFER") return module_.buffers;
    if (keyword == "SHARED") return module_.shared;
    return keyword == "PRIVATE" ? module_.privates : parameters_;
  }

  void keep_used_by(const std::string& kernel) {
    std::set<std::string> used = {kernel};
    // A function comes after those that it calls.
    for (auto function = module_.functions.rbegin(); function != module_.functions.rend(); ++function) {
      if (!used.contains(function->name)) continue;
      for (size_t i = 1; i < function->body.size(); ++i) {
        std::string& token = function->body[i];
        if (function->body[i - 1] == ".") continue;
        used.insert(token);
        if (has_named(parameters_, token)) token.insert(0, "parameters.");
      }
    }
    const auto is_unused = [&](const auto& item) { return !used.contains(item.name); };
    std::erase_if(module_.functions, is_unused);
    for (auto* list : {&module_.buffers, &module_.shared, &module_.privates, &parameters_}) {
      for (const Variable& variable : *list) {
        if (is_unused(variable)) interface_.unused.push_back(variable.name);
      }
      std::erase_if(*list, is_unused);
    }
  }

  /// The wide members come first, so that neither language pads between any. A struct holds a multiple
  /// of four u32.
  void lay_out_parameters() {
    Module::Struct block{"Parameters", {}};
    const auto bytes_in = [&](const Variable& member) {
      const auto record = find_named(module_.structs, member.type);
      return record != module_.structs.end() ? 4 * std::ssize(record->members) : bytes_of(member.type);
    };
    const auto place = [&](const Variable& member) {
      block.members.push_back(member);
      return std::exchange(interface_.block_bytes, interface_.block_bytes + bytes_in(member));
    };
    parameters_.push_back({"u32", kFirstGroup});
    std::ranges::stable_sort(parameters_, std::greater(), bytes_in);
    auto parameter = parameters_.begin();
    const auto place_parameters = [&](int64_t least_bytes) {
      for (; parameter != parameters_.end() && bytes_in(*parameter) >= least_bytes; ++parameter)
        interface_.parameters.push_back({parameter->name, place(*parameter), bytes_in(*parameter)});
    };
    place_parameters(16);
    for (const Variable& buffer : module_.buffers)
      interface_.buffers.push_back(
          {buffer.name, place({"u64", start_of(buffer.name)}), bytes_of(buffer.type)});
    place_parameters(0);
    if (interface_.block_bytes % 8 != 0) place({"u32", "padding"});
    interface_.group_threads = module_.group_threads;
    module_.structs.push_back(block);
  }

  Module module_;
  std::vector<Variable> parameters_;
  Interface interface_;
};

}  // namespace

Translation translate(const KernelName& name, Language language) {
  const Parser parsed(name);
  return {language == Language::opencl ? write_opencl(parsed.module()) : write_wgsl(parsed.module()),
          parsed.interface()};
}

}  // namespace isokern::detail::jit
