#pragma once

#include <optional>
#include <vector>

#include "codegen/code.hpp"

namespace isokern::detail::codegen {

/// What is known of a value over the turns of a loop.
struct Trend {
  /// What each turn adds, with wrapping. It is 0 for a value of any type that stays.
  std::optional<uint64_t> step{};
  /// The bits are those of `root`, if there is one, plus `offset`.
  Id root = kNoId;
  uint64_t offset = 0;
  /// So many of the lowest bits are 0 in the first turn.
  int zeros = 0;

  bool is_constant() const { return root == kNoId; }
};

/// The trends of all values, as seen from a loop that they precede.
std::vector<Trend> outer_trends(const Code& code);

/// A loop that adds 1 to a variable while that is less than a bound.
class CountedLoop {
 public:
  /// None for any other loop.
  static std::optional<CountedLoop> at(const Code& code, const std::vector<Trend>& outer, Id opener);

  /// Of a value within the loop or before it. Those within inner regions have no step.
  const Trend& operator[](Id id) const { return id < opener ? (*outer_)[id] : inner_[id - opener]; }

  Id opener = kNoId;
  Id exit = kNoId;  ///< Its break_unless.
  Id end = kNoId;
  Id count = kNoId;  ///< The variable, as the test reads it.
  Id bound = kNoId;

 private:
  const std::vector<Trend>* outer_ = nullptr;
  std::vector<Trend> inner_;
};

}  // namespace isokern::detail::codegen
