#pragma once

#include "io/events/decoder.hpp"
#include "io/events/table.hpp"
#include "io/text_rows.hpp"

namespace isokern::detail {

/// What the caller and the lines before the first event tell.
struct TextLayout {
  ColumnOrder order{};
  bool order_is_assumed = false;
  std::optional<int> time_unit;
  /// These are 0 unless there is a row of names.
  char separator = 0;
  size_t names = 0;

  size_t columns() const { return std::ranges::max(order) + 1; }
};

/// Leaves `lines` before the first event, and notes the sensor if the file gives one.
TextLayout read_text_layout(Recording& recording, TextLines& lines);

}  // namespace isokern::detail
