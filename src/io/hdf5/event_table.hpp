#pragma once

#include <memory>
#include <vector>

#include "io/events/table.hpp"
#include "io/hdf5/input.hpp"

namespace isokern::detail::hdf5 {

/// Where a file keeps its events: in one dataset, or in one for each role.
struct EventTable {
  int64_t rows() const { return parts.empty() ? 0 : parts[0].shape[0]; }

  /// Appends the rows from `first` up to `end`.
  void append(EventBuffer& buffer, int64_t first, int64_t end) const;
  /// The same for their times alone.
  void append_times(EventBuffer& buffer, int64_t first, int64_t end) const;

  std::unique_ptr<const Input> file;
  std::vector<Dataset> parts{};
  /// How each role is read from its part, at these offsets into a row.
  std::array<Field, 4> fields{};
  std::array<int64_t, 4> offsets{};
  TableRules rules{};
};

}  // namespace isokern::detail::hdf5
