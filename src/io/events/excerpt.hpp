#pragma once

#include <memory>
#include <vector>

#include "io/events/index.hpp"

namespace isokern::detail {

/// The events that are wanted of a recording.
struct Selection {
  enum class Axis : uint8_t { time, row };

  /// Those from `start` on and before `end`.
  static Selection between(std::optional<int64_t> start, std::optional<int64_t> end);

  Axis axis;
  /// In any order. They may overlap or be empty.
  std::vector<Span> spans;
};

/// Throws InvalidArgument for a range that ends before it starts.
void check_range_order(std::optional<int64_t> start, std::optional<int64_t> end);

/// A range outside the recording's `times` is on another clock or in another unit, and throws
/// InvalidArgument.
void refuse_missed_range(const InputFile& file, std::optional<int64_t> start, std::optional<int64_t> end,
                         Span times);

/// A place among the selected events, which come once each and in file order. Copies are cheap.
class Excerpt {
 public:
  Excerpt(const InputFile& file, Selection selection, const EventIndex& index);
  /// From runs that hold every selected event.
  Excerpt(const InputFile& file, Selection selection, std::vector<Run> runs);

  /// Moves `decoder` about, and appends the next few events, which may be none; false at the end.
  bool decode(Decoder& decoder, EventBuffer& buffer);

  double progress() const { return share_of(rows_done_, plan_->rows); }
  /// A rough number of the events to come.
  int64_t events_left() const;

 private:
  struct Plan {
    const InputFile* file;
    Selection selection;
    std::vector<Run> runs{};
    int64_t rows = 0;
    int64_t rows_to_filter = 0;
  };

  void adopt(Plan plan);

  std::shared_ptr<const Plan> plan_;
  size_t run_ = 0;
  int64_t rows_done_in_run_ = 0;
  int64_t rows_done_ = 0;
};

}  // namespace isokern::detail
