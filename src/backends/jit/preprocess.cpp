#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

#include "backends/jit/numbers.hpp"
#include "backends/jit/source.hpp"
#include "core/text.hpp"

namespace isokern::detail::jit {
namespace {

/// The `#if`s that are open in one file.
class Conditionals {
 public:
  bool is_active() const { return open_.empty() || open_.back().branch == Branch::active; }

  /// Returns whether `word` is a conditional's directive. `holds` is asked only where it matters.
  bool follow(const Token& word, FunctionRef<bool()> holds) {
    if (is_among(word, {"if", "ifdef", "ifndef"})) {
      open_.push_back({word, is_active() ? Branch::sought : Branch::passed});
    } else if (!is_among(word, {"elif", "elifdef", "elifndef", "else", "endif"})) {
      return false;
    } else if (open_.empty() || (open_.back().latest == "else" && word != "endif")) {
      refuse_at(word, fmt::format("this #{} has no #if", word.text));
    }
    if (word == "endif") {
      open_.pop_back();
      return true;
    }
    auto& [latest, branch] = open_.back();
    latest = word;
    if (branch != Branch::sought) {
      branch = Branch::passed;
    } else if (word == "else" || holds()) {
      branch = Branch::active;
    }
    return true;
  }

  void expect_closed() const {
    if (!open_.empty())
      refuse_at(open_.back().latest, fmt::format("this #{} has no #endif", open_.back().latest.text));
  }

 private:
  enum class Branch : uint8_t { sought, active, passed };

  struct Open {
    Token latest;
    Branch branch;
  };

  std::vector<Open> open_;
};

class Directives {
 public:
  Directives(const Constants& constants, ReadFile read) : read_(read) {
    for (const auto& [name, value] : constants) constants_.emplace(name, value);
  }

  /// Each file comes in once.
  Source include(const std::string& file, const Token& cause) {
    Source output;
    if (!included_.insert(file).second) return output;
    Conditionals conditionals;
    for (const Source& line : lines_of(file, text_of(file, cause))) {
      if (line[0] != "#") {
        if (conditionals.is_active()) append(output, expanded(line, "u"));
      } else if (line.size() > 1 && !conditionals.follow(line[1], [&] { return holds(line); }) &&
                 conditionals.is_active()) {
        append(output, obey(line));
      }
    }
    conditionals.expect_closed();
    return output;
  }

 private:
  std::string_view text_of(const std::string& file, const Token& cause) const try {
    return read_(file);
  } catch (const std::out_of_range&) {
    refuse_at(cause, fmt::format("there is no file {}; name it from the folder src", file));
  }

  Source obey(const Source& line) {
    const Token& word = line[1];
    const std::string_view operand = line.size() == 3 ? std::string_view(line[2]) : "";
    if (word == "include" && operand.size() > 2 && operand.starts_with('"') && operand.ends_with('"'))
      return include(std::string(operand.substr(1, operand.size() - 2)), word);
    if (word == "pragma" && operand == "unroll") return {{kUnroll, word.place}};
    if (word == "define") {
      const Token& name = expect(line, 2);
      define(name, slice(line, 3, line.size()));
    } else if (word == "undef" && !operand.empty()) {
      macros_.erase(line[2].text);
      constants_.erase(line[2].text);
    } else if (word != "pragma" || operand != "once") {
      const std::string text = joined(Tokens(line.begin() + 1, line.end()));
      refuse_at(word, fmt::format("{}#{}", word == "error" ? "" : "the dialect has no ", trimmed(text)));
    }
    return {};
  }

  void define(const Token& name, const Source& body) {
    if (!body.empty() && body[0] == "(" && !body[0].follows_space)
      refuse_at(name, fmt::format("the macro {} has arguments; write a function", name.text));
    const Tokens words(body.begin(), body.end());
    if (constants_.contains(name.text) || macros_.try_emplace(name.text, words).first->second != words)
      refuse_at(name, fmt::format("{} is defined already", name.text));
  }

  bool is_defined(const Token& name) const {
    return macros_.contains(name.text) || constants_.contains(name.text);
  }

  bool holds(const Source& line) {
    if (line[1].text.ends_with("def")) return is_defined(expect(line, 2)) != line[1].text.ends_with("ndef");
    Source condition;
    for (size_t i = 2; i < line.size(); ++i) {
      condition.push_back(line[i]);
      if (line[i] != "defined") continue;
      const bool has_brackets = expect(line, i + 1) == "(";
      condition.back().text = is_defined(expect(line, i + (has_brackets ? 2 : 1))) ? "1" : "0";
      if (has_brackets) expect(line, i + 3, ")");
      i += has_brackets ? 3 : 1;
    }
    condition = expanded(condition, "");
    if (const std::optional<int64_t> value = constant_value(condition, 64)) return *value != 0;
    // C takes an unknown name for 0, but here it is a macro that the host forgot.
    const auto unknown = std::ranges::find_if(condition, is_word);
    refuse_at(line[1], unknown != condition.end() ? fmt::format("{} is not defined", unknown->text)
                                                  : "this condition is not a constant integer");
  }

  /// The host's constants take `suffix`.
  Source expanded(const Source& tokens, std::string_view suffix) {
    Source output;
    for (const Token& token : tokens) {
      if (const auto constant = constants_.find(token.text); constant != constants_.end()) {
        if (constant->second < 0 || constant->second > UINT32_MAX)
          refuse_at(token,
                    fmt::format("the host gives {} as {}, which is no u32", token.text, constant->second));
        output.push_back({fmt::format("{}{}", constant->second, suffix), token.place});
      } else if (auto macro = macros_.extract(token.text)) {
        // It is out of the table meanwhile, since a macro is not expanded within itself.
        Source body;
        for (const std::string& word : macro.mapped()) body.push_back({word, token.place});
        append(output, expanded(body, suffix));
        macros_.insert(std::move(macro));
      } else {
        output.push_back(token);
      }
    }
    return output;
  }

  ReadFile read_;
  std::map<std::string, int64_t> constants_;
  // These serve in files that C++ and CUDA compile too.
  std::map<std::string, Tokens> macros_ = {
      {"PORTABLE", {}}, {"NOINLINE", {}}, {"UNROLL", {kUnroll}}, {"JIT", {"1"}}};
  std::set<std::string> included_;
};

void expect_matching_brackets(const Source& source) {
  constexpr std::string_view kOpening = "([{";
  constexpr std::string_view kClosing = ")]}";
  std::vector<const Token*> open;
  for (const Token& token : source) {
    if (kOpening.find(token.text[0]) != std::string_view::npos) open.push_back(&token);
    const size_t kind = kClosing.find(token.text[0]);
    if (kind == std::string_view::npos) continue;
    if (open.empty() || open.back()->text[0] != kOpening[kind])
      refuse_at(token, fmt::format("this {} closes nothing", token.text));
    open.pop_back();
  }
  if (!open.empty()) refuse_at(*open.back(), fmt::format("this {} is not closed", open.back()->text));
}

}  // namespace

Source preprocess(std::string_view file, const Constants& constants, ReadFile read) {
  const std::string name(file);
  Source source = Directives(constants, read).include(name, {name, name});
  expect_matching_brackets(source);
  return source;
}

}  // namespace isokern::detail::jit
