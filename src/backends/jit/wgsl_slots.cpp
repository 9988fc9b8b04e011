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

/// Sets the slot's dtype from the type that starts at `word`, following the aliases in `module`.
void read_type(Slot& slot, Tokens::const_iterator word, const Tokens& module) {
  // The count ends a circle of aliases, which the compiler will refuse.
  for (size_t steps = 0; word != module.end() && steps < module.size(); ++steps) {
    const Tokens alias = {"alias", *word, "="};
    const bool is_float_vector = is_among(*word, {"vec2f", "vec3f", "vec4f"});
    if (const auto found = std::ranges::search(module, alias); !found.empty()) {
      word = found.end();
      continue;
    }
    slot.holds_vectors = slot.holds_vectors || is_float_vector || is_among(*word, {"vec2", "vec3", "vec4"});
    if (*word == "f32" || is_float_vector) slot.dtype = DType::float32;
    if (*word == "i32" && !slot.holds_vectors) slot.dtype = DType::int32;
    if (*word == "u32" && !slot.holds_vectors) slot.dtype = DType::uint32;
    if (!is_among(*word++, {"array", "atomic", "vec2", "vec3", "vec4", "<"})) return;
  }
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
    Slot slot{kind, head.back(), std::nullopt};
    read_type(slot, tokens.begin() + static_cast<ptrdiff_t>(end) - (declaration.end() - colon - 1), tokens);
    bound.emplace(attribute(head, "binding"), slot);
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
