#pragma once

#include <optional>
#include <string>

#include "io/file.hpp"
#include "isokern/events/events.hpp"

namespace isokern::detail {

/// What the text at the start of a Prophesee RAW or DAT file tells.
struct RawHeader {
  std::string encoding;  ///< Such as "evt3"; empty if the header names none.
  std::optional<events::Sensor> sensor;
  bool has_legacy_order;  ///< Of the halves of an EVT 2.1 word.
};

/// Reads the header, which may have no lines, and leaves the file at the first word of data.
RawHeader read_raw_header(InputFile& file);

}  // namespace isokern::detail
