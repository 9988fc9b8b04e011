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
  int64_t time_offset;     ///< To add to every time.
  std::string version;     ///< Of a DAT file.
  std::string endianness;  ///< Of an EVT 2.1 word.
  std::optional<int64_t> system_id;
};

/// Reads the header, which may have no lines, and leaves the file at the first word of data.
RawHeader read_raw_header(InputFile& file);

}  // namespace isokern::detail
