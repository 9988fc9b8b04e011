#include "backends/jit/dialect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "backends/jit/module.hpp"
#include "backends/jit/numbers.hpp"
#include "core/text.hpp"

namespace isokern::detail::jit {
namespace {

using Variable = Module::Variable;

int64_t bytes_of(const std::string& type) {
  if (type == "u8") return 1;
  if (type == "u16") return 2;
  if (type == "Quad" || type == "c128") return 16;
  return type == "u64" || type == "f64" || type == "c64" ? 8 : 4;
}

const Token& expect_name(const Source& source, size_t i) {
  const Token& token = expect(source, i);
  if (!is_word(token)) refuse_at(token, fmt::format("expected a name, not {}", token.text));
  return token;
}

/// The "type name" pairs within the bracket at `open`.
std::vector<Variable> variables_in(const Source& source, size_t open, std::string_view separator) {
  std::vector<Variable> variables;
  const size_t end = closing(source, open);
  if (end == open + 2 && source[open + 1] == "void") return variables;
  for (size_t i = open + 1; i < end; i += 3) {
    if (source[i] == "const") ++i;
    variables.push_back({expect_name(source, i).text, expect_name(source, i + 1).text});
    if (i + 2 != end) expect(source, i + 2, separator);
  }
  return variables;
}

class Parser {
 public:
  Parser(const KernelName& name, ReadFile read) {
    module_.group_threads =
        std::ranges::find(name.constants, "THREADS", &Constants::value_type::first)->second;
    const Source source = preprocess(name.file, name.constants, read);
    for (size_t i = 0; i < source.size();) i = read_declaration(source, i);
    const std::string kernel(name.function);
    if (!bodies_.contains(kernel))
      refuse_at({kernel, std::string(name.file)}, fmt::format("there is no kernel {}", kernel));
    keep_used_by(kernel);
    lay_out_parameters();
  }

  const Module& module() const { return module_; }
  const Interface& interface() const { return interface_; }

 private:
  /// Returns the position after it.
  size_t read_declaration(const Source& source, size_t i) {
    if (source[i] == "typedef") return read_struct(source, i);
    if (is_among(source[i], {"BUFFER", "PARAMETER", "SHARED", "PRIVATE"})) return read_variable(source, i);
    const Token& result = expect_name(source, i);
    const Token& name = expect_name(source, i + 1);
    expect(source, i + 2, "(");
    const size_t body = closing(source, i + 2) + 1;
    expect(source, body, "{");
    const size_t end = closing(source, body) + 1;
    module_.functions.push_back({result.text, declare(name), variables_in(source, i + 2, ","), {}});
    bodies_[name.text] = slice(source, body, end);
    return end;
  }

  size_t read_struct(const Source& source, size_t i) {
    expect(source, i + 1, "struct");
    expect(source, i + 2, "{");
    const size_t end = closing(source, i + 2);
    module_.structs.push_back({declare(expect_name(source, end + 1)), variables_in(source, i + 2, ";")});
    expect(source, end + 2, ";");
    return end + 3;
  }

  size_t read_variable(const Source& source, size_t i) {
    const Token& keyword = source[i];
    expect(source, i + 1, "(");
    const size_t end = closing(source, i + 1);
    const Token& type = expect_name(source, i + 2);
    expect(source, i + 3, ",");
    const std::string& name = declare(expect_name(source, i + 4));
    const bool has_count = keyword == "SHARED" || keyword == "PRIVATE";
    expect(source, i + 5, has_count ? "," : ")");
    expect(source, end + 1, ";");
    if (!has_count && !has_host_layout(type.text, keyword == "BUFFER"))
      refuse_at(type, fmt::format("a {} cannot be of the type {}", keyword.text, type.text));
    list_for(keyword.text)
        .push_back(
            {type.text, name, has_count ? joined(with_portable_literals(slice(source, i + 6, end))) : ""});
    return end + 2;
  }

  const std::string& declare(const Token& name) {
    if (!declared_.insert(name.text).second)
      refuse_at(name, fmt::format("{} is declared already", name.text));
    return name.text;
  }

  /// Whether the host and both languages agree on the type's bytes.
  bool has_host_layout(const std::string& type, bool in_buffer) const {
    if (is_among(type, {"u32", "f32", "u64", "f64", "c64", "c128", "Quad"})) return true;
    if (in_buffer) return is_among(type, {"u8", "u16", "atomic_u32"});
    const auto record = find_named(module_.structs, type);
    return record != module_.structs.end() && record->members.size() % 4 == 0 &&
           std::ranges::all_of(record->members,
                               [](const Variable& member) { return is_among(member.type, {"u32", "f32"}); });
  }

  std::vector<Variable>& list_for(const std::string& keyword) {
    if (keyword == "BUFFER") return module_.buffers;
    if (keyword == "SHARED") return module_.shared;
    return keyword == "PRIVATE" ? module_.privates : parameters_;
  }

  /// In OpenCL C each function hands these on to those that it calls, by name.
  void expect_not_hidden(const Token& name) const {
    if (is_among(name, {"parameters", "thread_index", "group_index"}) ||
        has_named(module_.buffers, name.text) || has_named(module_.shared, name.text) ||
        has_named(module_.privates, name.text))
      refuse_at(name, fmt::format("{} hides the file's variable of that name", name.text));
  }

  /// Adds the file's names that it uses to `used`.
  Tokens translated_body(const Module::Function& function, std::set<std::string>& used) const {
    Source body = structured(bodies_.at(function.name));
    for (const Variable& argument : function.arguments) expect_not_hidden({argument.name, body[0].place});
    for (size_t i = 1; i < body.size(); ++i) {
      Token& token = body[i];
      if (!is_word(token) || body[i - 1] == ".") continue;
      const bool is_parameter = has_named(parameters_, token.text);
      if (is_word(body[i - 1]) && body[i - 1] != "return") {
        expect_not_hidden(token);
        if (is_parameter) refuse_at(token, fmt::format("{} hides the parameter of that name", token.text));
        if (body[i + 1] == "[") refuse_at(token, "the dialect has no local arrays; use PRIVATE");
      }
      if (has_named(function.arguments, token.text)) continue;
      const auto callee = find_named(module_.functions, token.text);
      if (body[i + 1] == "(" && callee != module_.functions.end() && &*callee >= &function)
        refuse_at(token, fmt::format("{} must be defined before the function that calls it", token.text));
      used.insert(token.text);
      if (is_parameter) token.text.insert(0, "parameters.");
    }
    return with_portable_literals(body);
  }

  void keep_used_by(const std::string& kernel) {
    std::set<std::string> used = {kernel};
    // A function comes after those that it calls.
    for (auto function = module_.functions.rbegin(); function != module_.functions.rend(); ++function) {
      if (used.contains(function->name)) function->body = translated_body(*function, used);
    }
    std::erase_if(module_.functions, [](const Module::Function& function) { return function.body.empty(); });
    const auto is_unused = [&](const Variable& variable) { return !used.contains(variable.name); };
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
  std::set<std::string> declared_;
  std::map<std::string, Source> bodies_;
  Interface interface_;
};

}  // namespace

Translation translate(const KernelName& name, Language language) {
  return translate(name, language, [](std::string_view file) { return embedded_source(file); });
}

Translation translate(const KernelName& name, Language language, ReadFile read) {
  const Parser parsed(name, read);
  return {language == Language::opencl ? write_opencl(parsed.module()) : write_wgsl(parsed.module()),
          parsed.interface()};
}

}  // namespace isokern::detail::jit
