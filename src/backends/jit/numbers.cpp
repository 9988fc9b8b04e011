#include "backends/jit/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <regex>

#include "core/text.hpp"

namespace isokern::detail::jit {
namespace {

/// In lower case, and without separators.
std::string plain_digits(const Token& literal) {
  std::string digits = folded(literal.text);
  std::erase(digits, '\'');
  return digits;
}

struct IntegerLiteral {
  uint64_t value = 0;
  int base = 10;
  std::string suffix;
};

std::optional<IntegerLiteral> integer_in(const Token& token) {
  if (!is_digit(token.text[0])) return std::nullopt;
  const std::string digits = plain_digits(token);
  IntegerLiteral literal;
  if (digits[0] == '0') literal.base = digits.starts_with("0x") ? 16 : (digits.starts_with("0b") ? 2 : 8);
  const char* first = digits.data() + (literal.base == 16 || literal.base == 2 ? 2 : 0);
  const auto [end, status] =
      std::from_chars(first, digits.data() + digits.size(), literal.value, literal.base);
  literal.suffix = end;
  if (status != std::errc() || !is_among(literal.suffix, {"", "u", "l", "ul", "lu", "ll", "ull", "llu"}))
    return std::nullopt;
  return literal;
}

bool is_float_literal(const Token& token) {
  // Kept for good, since a kernel may be launched while the program exits.
  static const auto& spelling = *new std::regex(
      R"(((\d+\.\d*|\.\d+)(e[-+]?\d+)?|\d+e[-+]?\d+|0x([\da-f]+\.?[\da-f]*|\.[\da-f]+)p[-+]?\d+)f?)");
  return is_number(token) && std::regex_match(plain_digits(token), spelling);
}

enum Precedence : uint8_t {
  kNotBinary,
  kOr,
  kAnd,
  kBitOr,
  kBitXor,
  kBitAnd,
  kEquality,
  kOrder,
  kShift,
  kSum,
  kProduct,
  kUnary
};

int precedence_of(std::string_view op) {
  if (is_among(op, {"*", "/", "%"})) return kProduct;
  if (is_among(op, {"+", "-"})) return kSum;
  if (is_among(op, {"<<", ">>"})) return kShift;
  if (is_among(op, {"<", ">", "<=", ">="})) return kOrder;
  if (is_among(op, {"==", "!="})) return kEquality;
  if (op == "&") return kBitAnd;
  if (op == "^") return kBitXor;
  if (op == "|") return kBitOr;
  return op == "&&" ? kAnd : (op == "||" ? kOr : kNotBinary);
}

/// Reads an expression by the rules of C. A part that is not constant leaves the whole without a value,
/// unless the other side of `&&`, `||` or `?:` decides.
class Evaluator {
 public:
  struct Integer {
    uint64_t bits;  ///< With the sign extended.
    bool is_unsigned;
  };
  using Value = std::optional<Integer>;

  Evaluator(const Source& source, size_t first, int bits)
      : source_(source), next_(first), spare_bits_(64 - bits) {}

  Value conditional() {
    const Value condition = binary(kOr);
    if (!take("?")) return condition;
    const Value if_true = conditional();
    if (!take(":")) is_broken_ = true;
    const Value if_false = conditional();
    if (!condition) return std::nullopt;
    const Value& chosen = condition->bits != 0 ? if_true : if_false;
    const Value& other = condition->bits != 0 ? if_false : if_true;
    return chosen ? fitted(chosen->bits, chosen->is_unsigned || (other && other->is_unsigned)) : chosen;
  }

  /// Stops before an operator of less than this precedence.
  Value binary(int least) {
    Value left = unary();
    while (next_ < source_.size() && precedence_of(source_[next_]) >= least) {
      const std::string& op = source_[next_++].text;
      left = applied(op, left, binary(precedence_of(op) + 1));
    }
    return left;
  }

  bool has_read_all() const { return next_ == source_.size() && !is_broken_; }
  /// Whether arithmetic gave a negative number, or one was used as more than a mask.
  bool needs_signs() const { return needs_signs_; }
  static bool is_negative(const Value& value) {
    return value && !value->is_unsigned && static_cast<int64_t>(value->bits) < 0;
  }

 private:
  bool take(std::string_view text) {
    const bool found = next_ < source_.size() && source_[next_] == text;
    next_ += found ? 1 : 0;
    return found;
  }

  Value fitted(uint64_t bits, bool is_unsigned) const {
    const uint64_t high = bits << spare_bits_;
    return Integer{
        is_unsigned ? high >> spare_bits_ : static_cast<uint64_t>(static_cast<int64_t>(high) >> spare_bits_),
        is_unsigned};
  }

  static Value truth(bool holds) { return Integer{holds ? 1U : 0U, false}; }

  Value unary() {
    if (take("+")) return unary();
    if (take("-")) return applied("-", truth(false), unary());
    if (take("!")) return applied("==", truth(false), unary());
    if (take("~")) return applied("^", Integer{UINT64_MAX, false}, unary());
    if (take("true")) return truth(true);
    if (take("false")) return truth(false);
    if (take("(")) {
      const Value inside = conditional();
      if (take(")")) return inside;
    } else if (next_ < source_.size() && (is_word(source_[next_]) || is_number(source_[next_]))) {
      return literal(source_[next_++]);
    }
    is_broken_ = true;
    return std::nullopt;
  }

  Value literal(const Token& token) const {
    const std::optional<IntegerLiteral> integer = integer_in(token);
    const uint64_t greatest = UINT64_MAX >> spare_bits_;
    if (!integer || integer->value > greatest) return std::nullopt;
    return Integer{integer->value,
                   integer->value > greatest / 2 || integer->suffix.find('u') != std::string::npos};
  }

  Value applied(std::string_view op, const Value& left, const Value& right) {
    const int precedence = precedence_of(op);
    if (precedence == kOrder || is_among(op, {">>", "/", "%"}))
      needs_signs_ = needs_signs_ || is_negative(left) || is_negative(right);
    if (left && precedence <= kAnd && (left->bits != 0) == (op == "||")) return truth(op == "||");
    if (!left || !right) return std::nullopt;
    if (precedence <= kAnd) return truth(right->bits != 0);
    const bool is_unsigned = left->is_unsigned || (right->is_unsigned && precedence != kShift);
    const uint64_t mask = is_unsigned ? UINT64_MAX >> spare_bits_ : UINT64_MAX;
    const Value result = is_unsigned ? computed<uint64_t>(op, left->bits & mask, right->bits & mask)
                                     : computed<int64_t>(op, left->bits, right->bits);
    if (precedence >= kSum && is_negative(result)) needs_signs_ = true;
    return result;
  }

  template <class T>
  Value computed(std::string_view op, uint64_t a, uint64_t b) const {
    const auto number = [&](uint64_t bits) { return fitted(bits, std::is_unsigned_v<T>); };
    const auto x = static_cast<T>(a);
    const auto y = static_cast<T>(b);
    if (op == "+") return number(a + b);
    if (op == "-") return number(a - b);
    if (op == "*") return number(a * b);
    if (op == "&") return number(a & b);
    if (op == "|") return number(a | b);
    if (op == "^") return number(a ^ b);
    if (op == "==" || op == "!=") return truth((a == b) == (op == "=="));
    if (op == "<" || op == ">=") return truth((x < y) == (op == "<"));
    if (op == ">" || op == "<=") return truth((x > y) == (op == ">"));
    if (op == "<<" || op == ">>")
      return b < 64U - spare_bits_ ? number(op == "<<" ? a << b : x >> b) : std::nullopt;
    if (b == 0 || (std::is_signed_v<T> && a == uint64_t{1} << 63 && b == UINT64_MAX)) return std::nullopt;
    return number(op == "/" ? x / y : x % y);
  }

  const Source& source_;
  size_t next_;
  int spare_bits_;
  bool is_broken_ = false;
  bool needs_signs_ = false;
};

bool ends_operand(const Token& token) {
  return is_number(token) || (is_word(token) && token != "return") || token == ")" || token == "]";
}

/// Of the expression that starts at `i`, if one does.
void expect_no_signs(const Source& code, size_t i) {
  const std::string_view before = i > 0 ? std::string_view(code[i - 1]) : "(";
  if ((i > 0 && ends_operand(code[i - 1])) || !(is_number(code[i]) || is_among(code[i], {"(", "-", "~"})))
    return;
  Evaluator evaluator(code, i, 32);
  const auto value = evaluator.binary(is_among(before, {"~", "!"}) ? kUnary : precedence_of(before) + 1);
  const bool becomes_float = i >= 2 && is_among(code[i - 2], {"f32", "f64"}) && before == "(";
  if (evaluator.needs_signs() || (becomes_float && Evaluator::is_negative(value)))
    refuse_at(code[i],
              "this is a negative integer in C++, and the dialect has none; write a float, or add u");
}

std::string portable_integer(const Token& token, const IntegerLiteral& literal) {
  const bool is_long = literal.suffix.find('l') != std::string::npos ||
                       (literal.base == 10 && literal.suffix.empty() && literal.value > INT32_MAX);
  if (is_long) refuse_at(token, fmt::format("{} has 64 bits in C++; write {}u", token.text, literal.value));
  return literal.base == 16 ? fmt::format("0x{:X}u", literal.value) : fmt::format("{}u", literal.value);
}

/// C++ takes a float beside such a literal to double, which WGSL and some OpenCL devices cannot.
void expect_no_double(const Source& code, size_t i) {
  const auto is_arithmetic = [](const Token& token) {
    return precedence_of(token) >= kEquality || is_among(token, {"+=", "-=", "*=", "/="});
  };
  const size_t first = i > 1 && code[i - 1] == "-" && !ends_operand(code[i - 2]) ? i - 1 : i;
  const bool meets_left = first > 1 && is_arithmetic(code[first - 1]) && !is_number(code[first - 2]);
  const bool meets_right = i + 2 < code.size() && is_arithmetic(code[i + 1]) && !is_number(code[i + 2]);
  if (meets_left || meets_right)
    refuse_at(code[i],
              fmt::format("{0} makes this a double in C++; write {0}f or literal({0})", code[i].text));
}

}  // namespace

std::optional<int64_t> constant_value(const Source& expression, int bits) {
  Evaluator evaluator(expression, 0, bits);
  const Evaluator::Value value = evaluator.conditional();
  return value && evaluator.has_read_all() ? std::optional<int64_t>(value->bits) : std::nullopt;
}

Tokens with_portable_literals(const Source& code) {
  const bool has_doubles = std::ranges::any_of(
      code, [](const Token& token) { return is_among(token, {"f64", "c128", "as_double"}); });
  Tokens output;
  for (size_t i = 0; i < code.size(); ++i) {
    const Token& token = code[i];
    expect_no_signs(code, i);
    if (!is_number(token)) {
      output.push_back(token.text);
    } else if (const std::optional<IntegerLiteral> integer = integer_in(token)) {
      output.push_back(portable_integer(token, *integer));
    } else if (is_float_literal(token)) {
      output.push_back(plain_digits(token));
      if (!has_doubles && !output.back().ends_with('f')) expect_no_double(code, i);
    } else {
      refuse_at(token, fmt::format("{} is not a number of the dialect", token.text));
    }
  }
  return output;
}

}  // namespace isokern::detail::jit
