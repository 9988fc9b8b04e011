#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "backends/jit/context.hpp"

namespace isokern::detail::jit {

/// Mesa's software adapter gives a thread 65,535 turns for all its loops, and after that ends each at once.
/// One more loop, of a length that the compiler cannot know, tells whether that has happened.
class LoopProbe {
 public:
  static bool is_needed(Context& context) {
    return context.runtime().language() == Language::wgsl && context.info().software;
  }

  /// The WGSL of its binding, and of the end of a kernel.
  static std::string declaration(size_t binding);
  static constexpr const char* kStatements = R"(
  var isokern_turns = 0u;
  while isokern_turns <= isokern_ran_out[1] + 1u { isokern_turns++; }
  if isokern_turns < 2u { isokern_ran_out[0] = 1u; })";

  explicit LoopProbe(Context& context);

  const Span& flag() const { return flag_; }
  /// Waits for the launches, and throws Unsupported if one ran out of turns.
  void check(std::string_view operation) const;

 private:
  Context& context_;
  std::shared_ptr<void> memory_;
  Span flag_;
};

}  // namespace isokern::detail::jit
