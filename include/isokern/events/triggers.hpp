#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "isokern/events/reader.hpp"

#pragma GCC visibility push(default)

namespace isokern::events {

/// An edge on one of a camera's input pins.
struct Trigger {
  /// Microseconds, on the clock of the events.
  int64_t t = 0;
  int channel = 0;
  /// A pulse counts as rising.
  bool is_rising = false;

  bool operator==(const Trigger&) const = default;
};

/// The external triggers of a Prophesee or AEDAT file, in file order and within the options' range. A kind of
/// file that cannot hold any throws InvalidArgument. In AEDAT 4, `stream` is that of the triggers.
std::vector<Trigger> read_triggers(const std::filesystem::path& path, const ReadOptions& options = {});

}  // namespace isokern::events

#pragma GCC visibility pop
