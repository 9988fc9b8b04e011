#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "io/events/table.hpp"
#include "isokern/detail/function_ref.hpp"

// A table that names neither its unit nor its order is read by guesses, which its events may prove wrong.
namespace isokern::detail {

class GuessCheck {
 public:
  GuessCheck(const TableRules& rules, bool times_are_integers);

  /// Takes the events from row `first` on.
  void add(const EventBuffer& events, int64_t first = 0);
  /// Why the events so far must be refused, if they must. It follows the name of their source.
  std::optional<std::string> doubt() const;

 private:
  struct Course {
    template <class T>
    void follow(std::span<const T> values);
    /// In its main direction, and against it.
    int64_t steps() const { return std::max(rises, falls); }
    int64_t strays() const { return std::min(rises, falls); }

    std::optional<int64_t> latest;
    int64_t highest = 0;
    int64_t rises = 0;
    int64_t falls = 0;
  };

  bool has_time_elsewhere() const;

  TableRules rules_;
  int unit_;
  TimeUnitCheck times_;
  std::array<Course, 3> courses_;
};

/// The same from both ends of a table. `append` adds `count` of its rows from `first` on to a buffer.
std::optional<std::string> doubt_about_table(
    int64_t rows, DType time_dtype, const TableRules& rules,
    FunctionRef<void(EventBuffer& buffer, int64_t first, int64_t count)> append);

}  // namespace isokern::detail
