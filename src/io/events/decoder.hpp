#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>
#include <string_view>

#include "io/events/buffer.hpp"
#include "io/file.hpp"
#include "isokern/events/reader.hpp"

namespace isokern::detail {

/// A recording that is being read, which all its decoders share.
struct Recording {
  Recording(const std::filesystem::path& location, events::ReadOptions read_options)
      : path(location), file(location), options(std::move(read_options)) {}

  /// Tells of damage, once however often the file is read. `problem` follows the file's name.
  void warn(std::string_view problem);

  std::filesystem::path path;
  InputFile file;
  events::ReadOptions options;
  /// What opening the file has found.
  std::string_view format;
  std::optional<events::Sensor> sensor;

 private:
  std::atomic<bool> has_warned_{false};
};

/// The earliest and the latest of some times.
struct TimeSpan {
  int64_t earliest = INT64_MAX;
  int64_t latest = INT64_MIN;

  bool is_empty() const { return earliest > latest; }
  void include(TimeSpan other) {
    earliest = std::min(earliest, other.earliest);
    latest = std::max(latest, other.latest);
  }
};

/// A place in a recording. It is small, so that a copy serves as a bookmark.
class Decoder {
 public:
  virtual ~Decoder() = default;

  virtual std::unique_ptr<Decoder> copy() const = 0;
  /// Skips what is sure to lie outside the caller's range of times, if the format can tell, and then
  /// returns the times of the whole recording.
  virtual TimeSpan narrow_to_range() { return {}; }
  /// Appends the next few events, which may be none; false at the end.
  virtual bool decode(EventBuffer& buffer) = 0;
  /// From 0 to 1.
  virtual double progress() const = 0;
  /// A rough number of the events to come.
  virtual int64_t events_left() const = 0;
};

inline double share_of(int64_t done, int64_t all) {
  return done >= all ? 1 : static_cast<double>(done) / static_cast<double>(all);
}

/// The size that a file gives as text.
events::Sensor stated_sensor(const InputFile& file, std::string_view width, std::string_view height);

// Each reads a header, notes the format and the sensor, and returns a decoder at the first event.
std::unique_ptr<Decoder> open_raw(Recording& recording);
std::unique_ptr<Decoder> open_dat(Recording& recording);
std::unique_ptr<Decoder> open_nmnist(Recording& recording);
std::unique_ptr<Decoder> open_aedat4(Recording& recording);
std::unique_ptr<Decoder> open_hdf5(Recording& recording);
std::unique_ptr<Decoder> open_npy(Recording& recording);
std::unique_ptr<Decoder> open_text(Recording& recording);

/// The same for the format that the caller, the content or the name tells.
std::unique_ptr<Decoder> open_recording(Recording& recording);

}  // namespace isokern::detail
