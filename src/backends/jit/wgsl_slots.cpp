#include "backends/jit/wgsl_slots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "backends/jit/tokens.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern::detail::jit {
namespace {

bool contains(const Tokens& tokens, std::string_view word) {
  return std::ranges::find(tokens, word) != tokens.end();
}

/// The number in `@name(number)`, or -1.
int64_t attribute(const Tokens& declaration, const std::string& name) {
  const Tokens opening = {"@", name, "("};
  const auto number = std::ranges::search(declaration, opening).end();
  if (number == declaration.end()) return -1;
  return parse_integer(number->substr(0, number->find_first_of("iu"))).value_or(-1);
}

std::optional<DType> dtype_in(const Tokens& type) {
  for (const std::string& word : type) {
    if (word == "f32") return DType::float32;
    if (word == "i32") return DType::int32;
    if (word == "u32") return DType::uint32;
    if (word != "array" && word != "atomic" && word != "<") break;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Slot> wgsl_slots(std::string_view source) {
  using Kind = Slot::Kind;
  const Tokens tokens = tokenize(source);
  std::map<int64_t, Slot> bound;
  for (size_t first = 0, end = 0; end < tokens.size(); ++end) {
    if (tokens[end] != ";" && tokens[end] != "}") continue;
    const Tokens declaration = slice(tokens, std::exchange(first, end + 1), end);
    const auto colon = std::ranges::find(declaration, ":");
    const Tokens head(declaration.begin(), colon);
    if (colon == declaration.end() || !contains(head, "@") || !contains(head, "binding") ||
        !contains(head, "var"))
      continue;
    const Kind kind =
        contains(head, "uniform") ? Kind::value : (contains(head, "read_write") ? Kind::written : Kind::read);
    const bool is_buffer = contains(head, "uniform") || contains(head, "storage");
    if (!is_buffer || attribute(head, "group") != 0 || attribute(head, "binding") < 0) {
      throw InvalidArgument(
          fmt::format("the WGSL variable {} must be storage or uniform, with @group(0) and a plain number "
                      "for its @binding",
                      head.back()));
    }
    bound.emplace(attribute(head, "binding"),
                  Slot{kind, head.back(), dtype_in(Tokens(colon + 1, declaration.end()))});
  }
  std::vector<Slot> slots;
  for (const auto& [binding, slot] : bound) {
    if (binding != std::ssize(slots))
      throw InvalidArgument(
          fmt::format("the WGSL source has no @binding({}); number the arguments from 0", slots.size()));
    slots.push_back(slot);
  }
  return slots;
}

}  // namespace isokern::detail::jit
