#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "isokern/events/reader.hpp"
#include "isokern/events/windows.hpp"

#pragma GCC visibility push(default)

namespace isokern::events {

/// A file of events from which any stretch of time can be read quickly, in any format and any order of times.
/// Opening it reads the file through once, unless its index has been kept. Copies share the file, and may be
/// used from several threads and in a forked child.
class Recording {
 public:
  /// The options may have no range. `handover` is empty, or comes from another Recording of this file.
  explicit Recording(const std::filesystem::path& path, const ReadOptions& options = {},
                     std::string_view handover = {});

  Sensor sensor() const;
  /// The number of events.
  int64_t size() const;
  /// The earliest and the latest time; none without events.
  std::optional<int64_t> t_first() const;
  std::optional<int64_t> t_last() const;
  std::string_view format() const;

  /// What read() gives for this range. Throws FormatError if the file has been written to since it was
  /// opened.
  Events between(std::optional<int64_t> t_start, std::optional<int64_t> t_end) const;
  /// What windows() gives for the whole recording, but holding only the events of those windows. The file's
  /// times may fall: each window then has its events in file order.
  Batch windows(const WindowOptions& options) const;

  /// A few kilobytes that spare another process the pass over the file. They are empty if it will find the
  /// index on disk, and are ignored if the file has changed.
  std::string handover() const;

 private:
  /// The events in any of these times or rows, each given by its first and its last.
  Events read_extents(std::span<const std::array<int64_t, 2>> extents, bool are_times) const;

  struct [[gnu::visibility("hidden")]] State;
  std::shared_ptr<const State> state_;
};

inline Recording open(const std::filesystem::path& path, const ReadOptions& options = {}) {
  return Recording(path, options);
}

}  // namespace isokern::events

#pragma GCC visibility pop
