#include "variables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "isokern/error.hpp"
#include "terminal.hpp"

namespace isokern::cli {
namespace {

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

}  // namespace

double fraction_in(std::string_view option, std::string_view given) {
  std::string text(without_blanks(given));
  if (text.starts_with('+')) text.erase(0, 1);
  if (text.ends_with('%')) text.replace(text.size() - 1, 1, "e-2");
  double number = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (status != std::errc() || end != text.data() + text.size())
    throw InvalidArgument(
        fmt::format("{} needs numbers such as 0.25 or 25%, not {}", option, in_quotes(given)));
  return number;
}

std::vector<std::string> or_numbered(std::vector<std::string> names, int64_t count, std::string_view letter) {
  for (auto k = std::ssize(names); k < count; ++k) names.push_back(fmt::format("{}{}", letter, k + 1));
  return names;
}

int variable_named(std::string_view option, const std::vector<std::string>& names, std::string_view name) {
  name = without_blanks(name);
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  const auto is_alike = [&](const std::string& each) {
    return std::ranges::equal(each, name, {}, lower, lower);
  };
  auto found = std::ranges::find(names, name);
  if (found == names.end() && std::ranges::count_if(names, is_alike) == 1)
    found = std::ranges::find_if(names, is_alike);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  for (int number = 0; number < std::ssize(names); ++number) {
    if (name == std::to_string(number)) return number;
  }
  std::vector<std::string> shown(names.size());
  std::ranges::transform(names, shown.begin(), in_quotes);
  throw InvalidArgument(fmt::format("{}: the model has no variable {}; it has {}", option, in_quotes(name),
                                    fmt::join(shown, ", ")));
}

std::map<int, double> numbers_by_variable(std::string_view option, const std::vector<std::string>& items,
                                          const std::vector<std::string>& names) {
  std::map<int, double> numbers;
  for (const std::string_view item : items) {
    // A name may hold the sign too, as EURUSD=X does.
    const size_t sign = item.rfind('=');
    if (sign == std::string_view::npos)
      throw InvalidArgument(fmt::format("{} needs items such as NAME=0.01, not {}", option, in_quotes(item)));
    const int variable = variable_named(option, names, item.substr(0, sign));
    if (!numbers.emplace(variable, fraction_in(option, item.substr(sign + 1))).second)
      throw InvalidArgument(fmt::format("{} names {} twice", option, in_quotes(names[variable])));
  }
  return numbers;
}

}  // namespace isokern::cli
