#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "backends/jit/numbers.hpp"
#include "backends/jit/source.hpp"
#include "core/text.hpp"

namespace isokern::detail::jit {
namespace {

constexpr size_t kMostUnrolledTurns = 1024;

bool is_assignment(std::string_view op) {
  return op.ends_with('=') && !is_among(op, {"==", "!=", "<=", ">="});
}

bool changes(const Source& code, const Token& name) {
  for (size_t i = 1; i + 1 < code.size(); ++i) {
    if (code[i] != name.text || code[i - 1] == ".") continue;
    if (is_assignment(code[i + 1]) || is_among(code[i + 1], {"++", "--"}) ||
        is_among(code[i - 1], {"++", "--"}))
      return true;
  }
  return false;
}

/// The step of a loop as the expression for the next value of `name`; empty if it is not that.
Source next_value(const Source& step, const Token& name) {
  const auto word = [&](std::string_view text) { return Token{std::string(text), name.place}; };
  if (step.size() < 2) return {};
  const Token& op = step[0] == name.text ? step[1] : step[0];
  if (step[0] != name.text && step[1] != name.text) return {};
  if (step.size() == 2 && is_among(op, {"++", "--"})) return {name, word(op.text.substr(1)), word("1")};
  if (!is_assignment(op)) return {};
  Source value = {word("(")};
  if (op != "=") value = {name, word(op.text.substr(0, op.text.size() - 1)), word("(")};
  append(value, slice(step, 2, step.size()));
  value.push_back(word(")"));
  return value;
}

/// The values of `name` in `for ( u32 name = FIRST ; CONDITION ; STEP )`, if they are known here.
std::optional<std::vector<uint32_t>> turns_of(const Source& head) {
  if (std::ranges::count(head, ";", &Token::text) != 2 || head[2] != "u32" || head[4] != "=")
    return std::nullopt;
  const Token& name = head[3];
  const size_t first_end = std::ranges::find(head, ";", &Token::text) - head.begin();
  const size_t step = std::ranges::find(head.rbegin(), head.rend(), ";", &Token::text).base() - head.begin();
  const auto evaluated_at = [&](Source expression, uint32_t turn) {
    for (Token& token : expression) {
      if (token == name.text) token.text = fmt::format("{}u", turn);
    }
    return constant_value(expression);
  };
  std::vector<uint32_t> turns;
  for (auto value = constant_value(slice(head, 5, first_end)); value && turns.size() <= kMostUnrolledTurns;) {
    const auto turn = static_cast<uint32_t>(*value);
    const std::optional<int64_t> goes_on = evaluated_at(slice(head, first_end + 1, step - 1), turn);
    if (!goes_on) break;
    if (*goes_on == 0) return turns;
    turns.push_back(turn);
    value = evaluated_at(next_value(slice(head, step, head.size() - 1), name), turn);
  }
  return std::nullopt;
}

/// Each method reads what its name says, and returns it rewritten.
class Statements {
 public:
  explicit Statements(const Source& source) : source_(source) {}

  Source statement() {
    const Token& first = expect(source_, next_);
    if (first == "{") return block();
    if (first == "if") return branch();
    if (is_among(first, {"for", "while", kUnroll})) return loop();
    if (is_among(first, {"break", "continue"})) jumps_ = true;
    return plain();
  }

 private:
  Source block() {
    Source output = {source_[next_++]};
    while (expect(source_, next_) != "}") append(output, statement());
    output.push_back(source_[next_++]);
    return output;
  }

  Source braced() {
    const Token& first = expect(source_, next_);
    if (first == "{") return block();
    Source output = {{"{", first.place}};
    append(output, statement());
    output.push_back({"}", first.place});
    return output;
  }

  /// A keyword and the brackets after it.
  Source head() {
    expect(source_, next_ + 1, "(");
    const size_t first = std::exchange(next_, closing(source_, next_ + 1) + 1);
    expect_no_commas(first + 2, next_ - 1);
    return slice(source_, first, next_);
  }

  Source branch() {
    Source output = head();
    append(output, braced());
    if (expect(source_, next_) != "else") return output;
    output.push_back(source_[next_++]);
    append(output, expect(source_, next_) == "if" ? branch() : braced());
    return output;
  }

  /// WGSL has no pragma that unrolls, and wgpu guards each loop in a way that keeps drivers from doing it.
  /// As with a compiler's pragma, a loop that cannot be unrolled stays a loop.
  Source loop() {
    const bool wants_unrolling = source_[next_] == kUnroll;
    if (wants_unrolling) expect(source_, ++next_, "for");
    Source output = head();
    const bool outer_jumps = std::exchange(jumps_, false);
    const Source body = braced();
    const bool jumps = std::exchange(jumps_, outer_jumps);
    const auto turns = wants_unrolling && !jumps ? turns_of(output) : std::nullopt;
    if (turns && !changes(body, output[3])) return unrolled(output[3], *turns, body);
    append(output, body);
    return output;
  }

  static Source unrolled(const Token& name, const std::vector<uint32_t>& turns, const Source& body) {
    Source output;
    for (const uint32_t turn : turns) {
      for (const std::string& text :
           Tokens{"{", "const", "u32", name.text, "=", fmt::format("{}u", turn), ";"})
        output.push_back({text, name.place});
      append(output, slice(body, 1, body.size()));
    }
    return output;
  }

  Source plain() {
    const size_t first = next_;
    while (!is_among(source_[next_], {";", "{", "}", "if", "else", "for", "while", kUnroll})) ++next_;
    expect(source_, next_, ";");
    expect_no_commas(first, next_);
    return slice(source_, first, ++next_);
  }

  void expect_no_commas(size_t first, size_t end) const {
    for (size_t i = first; i < end; i = (source_[i] == "(" ? closing(source_, i) : i) + 1) {
      if (source_[i] == ",") refuse_at(source_[i], "the dialect declares or assigns one variable at a time");
    }
  }

  const Source& source_;
  size_t next_ = 0;
  bool jumps_ = false;  // Whether the innermost loop has had a break or a continue.
};

void expect_in_dialect(const Token& token) {
  if (token == "?") refuse_at(token, "the dialect has no ?:; write select(if_false, if_true, condition)");
  if (is_among(token, {"do", "switch", "goto", "sizeof", "static", "constexpr", "auto", "int", "long",
                       "short", "char", "signed", "#", "'", "\\", ":"}) ||
      token.text[0] == '"')
    refuse_at(token, fmt::format("the dialect has no {}", token.text));
}

}  // namespace

Source structured(const Source& body) {
  std::ranges::for_each(body, expect_in_dialect);
  return Statements(body).statement();
}

}  // namespace isokern::detail::jit
