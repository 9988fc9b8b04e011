#pragma once

#include <vector>

#include "io/events/decoder.hpp"
#include "io/events/table.hpp"
#include "io/hdf5/dataset.hpp"

namespace isokern::detail::hdf5 {

/// Where a file keeps its events: in one dataset, or in one for each role.
struct EventTable {
  struct Part {
    Dataset dataset;
    Handle memory_type;
  };

  std::vector<Part> parts;
  /// How each role is read from its part, at these offsets into a row.
  std::array<Field, 4> fields;
  std::array<int64_t, 4> offsets{};
  TableRules rules;
  /// Whether the file promises that times never fall.
  bool is_sorted = false;

  int64_t rows() const { return parts[0].dataset.shape()[0]; }
};

/// Finds the events of any known layout, and notes the sensor if the file gives one.
EventTable find_events(Recording& recording);

}  // namespace isokern::detail::hdf5
