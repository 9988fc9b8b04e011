#pragma once

#include <vector>

#include "io/hdf5/layouts.hpp"

namespace isokern::detail::hdf5 {

struct RowRange {
  int64_t first;
  int64_t end;
};

struct FoundRows {
  /// In file order. They hold every event of the range, and others.
  std::vector<RowRange> rows;
  /// Of the whole recording.
  TimeSpan times;
};

/// Finds a range of times. What the file says of its order is checked first, since any program may have
/// edited it.
FoundRows search(const EventTable& table, std::optional<int64_t> t_start, std::optional<int64_t> t_end);

}  // namespace isokern::detail::hdf5
