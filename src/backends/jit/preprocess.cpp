#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "backends/jit/tokens.hpp"

namespace isokern::detail::jit {
namespace {

constexpr const char* kUnroll = "#unroll";

void append(Tokens& tokens, const Tokens& more) { tokens.insert(tokens.end(), more.begin(), more.end()); }

class Directives {
 public:
  explicit Directives(const Constants& constants) {
    for (const auto& [name, value] : constants) macros_[std::string(name)] = {fmt::format("{}u", value)};
  }

  Tokens include(const std::string& file) {
    Tokens output;
    if (!included_.insert(file).second) return output;
    std::istringstream lines{std::string(embedded_source(file))};
    for (std::string line; std::getline(lines, line);) {
      const Tokens tokens = tokenize(line);
      if (tokens.empty() || (tokens[0] == "#" && follow_condition(tokens)) || !is_active()) continue;
      if (tokens[0] != "#") {
        append(output, expanded(tokens));
      } else if (tokens[1] == "define") {
        macros_[tokens[2]] = expanded(slice(tokens, 3, tokens.size()));
      } else if (tokens[1] == "include") {
        append(output, include(line.substr(line.find('"') + 1, line.rfind('"') - line.find('"') - 1)));
      } else {
        output.emplace_back(kUnroll);
      }
    }
    return output;
  }

 private:
  enum class Branch : uint8_t { sought, active, passed };

  bool is_active() const {
    return std::ranges::all_of(branches_, [](Branch branch) { return branch == Branch::active; });
  }

  /// Returns whether the directive is one of a conditional's. A condition is one macro.
  bool follow_condition(const Tokens& directive) {
    const std::string& word = directive[1];
    if (word != "if" && word != "elif" && word != "else" && word != "endif") return false;
    if (word == "if") branches_.push_back(is_active() ? Branch::sought : Branch::passed);
    if (word == "endif") {
      branches_.pop_back();
    } else if (branches_.back() != Branch::sought) {
      branches_.back() = Branch::passed;
    } else if (word == "else" || macros_.at(directive[2]) != Tokens{"0u"}) {
      branches_.back() = Branch::active;
    }
    return true;
  }

  Tokens expanded(const Tokens& tokens) const {
    Tokens output;
    for (const std::string& token : tokens) {
      const bool is_integer = token[0] >= '0' && token[0] <= '9' && token.find('.') == std::string::npos;
      const auto macro = macros_.find(token);
      append(output, macro != macros_.end() ? macro->second : Tokens{is_integer ? token + "u" : token});
    }
    return output;
  }

  // These serve in files that C++ and CUDA compile too.
  std::map<std::string, Tokens> macros_ = {
      {"PORTABLE", {}}, {"BULKY", {}}, {"UNROLL", {kUnroll}}, {"JIT", {"1u"}}};
  std::set<std::string> included_;
  std::vector<Branch> branches_;
};

Tokens with_braces(Tokens tokens) {
  for (size_t i = 0; i < tokens.size(); ++i) {
    const bool has_condition = tokens[i] == "if" || tokens[i] == "for" || tokens[i] == "while";
    if (!has_condition && tokens[i] != "else") continue;
    const auto body = static_cast<ptrdiff_t>((has_condition ? closing(tokens, i + 1) : i) + 1);
    if (tokens[body] == "{" || tokens[body] == "if") continue;
    tokens.insert(std::find(tokens.begin() + body, tokens.end(), ";") + 1, "}");
    tokens.insert(tokens.begin() + body, "{");
  }
  return tokens;
}

/// WGSL has no such pragma, and wgpu guards each loop in a way that keeps drivers from unrolling it.
Tokens unrolled(const Tokens& tokens) {
  // The places in: #unroll for ( u32 NAME = FIRST ; NAME < END ; NAME ++ ) {
  enum : uint8_t { kName = 4, kFirst = 6, kEnd = 10, kBody = 15 };
  Tokens output;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] != kUnroll) {
      output.push_back(tokens[i]);
      continue;
    }
    const size_t end = closing(tokens, i + kBody);
    const Tokens body = unrolled(slice(tokens, i + kBody + 1, end + 1));
    for (int turn = std::stoi(tokens[i + kFirst]); turn < std::stoi(tokens[i + kEnd]); ++turn) {
      append(output, {"{", "const", "u32", tokens[i + kName], "=", fmt::format("{}u", turn), ";"});
      append(output, body);
    }
    i = end;
  }
  return output;
}

}  // namespace

Tokens preprocess(std::string_view file, const Constants& constants) {
  return unrolled(with_braces(Directives(constants).include(std::string(file))));
}

}  // namespace isokern::detail::jit
