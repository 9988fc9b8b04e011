#pragma once

#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace isokern::common {

std::string_view trimmed(std::string_view text);

/// Trimmed and in lower case: the form in which names are compared.
std::string folded(std::string_view text);

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_among(std::string_view word, std::initializer_list<std::string_view> words);

/// The whole of `text` as a decimal number.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
  return status == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

inline std::optional<int64_t> parse_integer(std::string_view text) { return parse_number<int64_t>(text); }

/// A user's text for a message: in quotes, shortened, and with control characters escaped.
std::string quoted(std::string_view text);

/// Such as "1.5 GiB".
std::string format_bytes(double bytes);

/// As NumPy prints it: "(3,)", "(2, 3)".
std::string format_shape(std::span<const int64_t> shape);

/// The position of `name` among `choices`; throws InvalidArgument, naming `what` and the choices.
size_t find_choice(std::string_view what, std::string_view name, std::span<const std::string_view> choices);

/// The enumerator whose name is `name`, given the names in the enumeration's order.
template <class Enum>
Enum parse_choice(std::string_view what, std::string_view name, std::span<const std::string_view> choices) {
  return static_cast<Enum>(find_choice(what, name, choices));
}

}  // namespace isokern::common
