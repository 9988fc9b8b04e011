#pragma once

#include "io/events/decoder.hpp"
#include "io/events/table.hpp"
#include "io/events/text_times.hpp"

namespace isokern::detail {

/// What the caller and the lines before the first event tell. It notes the sensor if the file gives one.
struct TextLayout {
  struct Names {
    std::vector<std::string> all;  ///< Empty if nothing names the columns.
    bool is_row = false;           ///< Of their own, and not in a comment.
  };

  TextLayout(EventFile& recording, std::optional<bool> has_integer_times);

  TextTable table;
  Names names;
  ColumnOrder order;
  TextTimes times;
  TableRules rules;
};

}  // namespace isokern::detail
