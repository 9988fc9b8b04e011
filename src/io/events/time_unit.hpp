#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The unit of the times in a table, as the power of ten that makes microseconds of it.
namespace isokern::detail {

inline constexpr std::string_view kGiveTimeUnit = "give time_unit (--time-unit)";

/// From s, ms, us or ns.
std::optional<int> parse_time_unit(const std::optional<std::string>& unit);

/// From a folded word in a file, such as "ms" or "microseconds".
std::optional<int> unit_called(std::string_view word);

/// Folded, and without brackets, underscores or a comment's sign.
std::vector<std::string> words_in(std::string_view text);

/// Where nothing names the unit, integers are microseconds and all else seconds.
constexpr int guessed_time_unit(bool are_integers) { return are_integers ? 0 : 6; }

/// Follows the times that a guessed unit gave, to tell when the guess cannot be trusted.
class TimeUnitCheck {
 public:
  /// A table that `may_be_ours` is refused only for times that no clock gives.
  explicit TimeUnitCheck(int guess, bool may_be_ours = false) : guess_(guess), may_be_ours_(may_be_ours) {}

  /// `offset` has been added to the times since they were read.
  void add(std::span<const int64_t> microseconds, int64_t offset = 0);
  bool are_whole_seconds() const { return are_whole_seconds_; }
  /// Why the times so far must be refused, if they must.
  std::optional<std::string> doubt() const;

 private:
  int guess_;
  bool may_be_ours_;
  int64_t lowest_ = INT64_MAX;
  int64_t highest_ = INT64_MIN;
  bool are_whole_seconds_ = true;
};

}  // namespace isokern::detail
