#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/events/buffer.hpp"
#include "io/file.hpp"
#include "isokern/events/reader.hpp"

namespace isokern::detail {

/// A recording that is being read, which all its decoders share.
struct EventFile {
  EventFile(const std::filesystem::path& location, events::ReadOptions read_options)
      : path(location), file(location), options(std::move(read_options)) {}

  /// Tells of damage, once however often the file is read. `problem` follows the file's name.
  void warn(std::string_view problem);
  /// What that has told of, if anything.
  std::string damage() const { return has_damage_ ? damage_ : ""; }
  /// For a file of a kind that holds no triggers. Throws InvalidArgument if they are wanted.
  void refuse_triggers(std::string_view remedy = "") const;

  std::filesystem::path path;
  InputFile file;
  events::ReadOptions options;
  /// Its decoders then give the external triggers in place of the events.
  bool wants_triggers = false;
  /// What opening the file has found.
  std::string_view format;
  std::optional<events::Sensor> sensor;

 private:
  std::atomic<bool> has_warned_{false};
  std::atomic<bool> has_damage_{false};
  std::string damage_;
};

/// The least and the greatest of some times or rows.
struct Span {
  int64_t first = INT64_MAX;
  int64_t last = INT64_MIN;

  bool is_empty() const { return first > last; }
  void include(Span other) {
    first = std::min(first, other.first);
    last = std::max(last, other.last);
  }
};

/// A decoder's place, as numbers that another process can use. What they mean is up to the format.
struct Bookmark {
  int64_t position = 0;
  std::array<int64_t, 3> state{};
};

/// Consecutive rows, and where their decoding starts.
struct Run {
  int64_t size() const { return rows.last - rows.first + 1; }

  Bookmark start;
  Span rows;
  bool is_all_wanted = false;
};

struct FoundRuns {
  /// In file order. They hold every event of a range, and others.
  std::vector<Run> runs;
  /// Of the whole recording.
  Span times;
};

/// The room past its events that a decoder may ask for in one step, unless a packet is longer.
inline constexpr int64_t kMostReservedRows = 1 << 18;

/// A place in a recording. It is small, so that copies are cheap.
class Decoder {
 public:
  virtual ~Decoder() = default;

  virtual std::unique_ptr<Decoder> copy() const = 0;
  /// Appends the next few events, which may be none; false at the end.
  virtual bool decode(EventBuffer& buffer) = 0;
  /// From 0 to 1.
  virtual double progress() const = 0;
  /// A rough number of the events to come.
  virtual int64_t events_left() const = 0;

  virtual Bookmark bookmark() const = 0;
  /// Goes to a bookmark of this file, from which so many `rows` will be read.
  virtual void resume(const Bookmark& place, int64_t rows) = 0;
  /// As decode(), for an index: in short steps, and with the times alone if the sensor is known.
  virtual bool skim(EventBuffer& buffer) { return decode(buffer); }
  /// What it has learnt of the file at some cost, which can be given to open_recording() the next time.
  virtual std::string notes() const { return ""; }
  /// Changes with the other files that the events come from. None if that cannot be relied on.
  virtual std::optional<std::string> linked_version() const { return ""; }
  /// Finds the caller's range of times without an index, if the file itself tells where it is.
  virtual std::optional<FoundRuns> search() const { return {}; }
};

inline double share_of(int64_t done, int64_t all) {
  return done >= all ? 1 : static_cast<double>(done) / static_cast<double>(all);
}

/// The size that a file gives as text.
events::Sensor stated_sensor(const InputFile& file, std::string_view width, std::string_view height);

// Each reads a header, notes the format and the sensor, and returns a decoder at the first event.
std::unique_ptr<Decoder> open_raw(EventFile& recording);
std::unique_ptr<Decoder> open_dat(EventFile& recording);
std::unique_ptr<Decoder> open_nmnist(EventFile& recording);
std::unique_ptr<Decoder> open_aedat2(EventFile& recording);
std::unique_ptr<Decoder> open_aedat3(EventFile& recording);
std::unique_ptr<Decoder> open_aedat4(EventFile& recording);
std::unique_ptr<Decoder> open_hdf5(EventFile& recording);
std::unique_ptr<Decoder> open_npy(EventFile& recording);
std::unique_ptr<Decoder> open_npz(EventFile& recording, std::string_view notes);
std::unique_ptr<Decoder> open_text(EventFile& recording, std::string_view notes);

/// The same for the format that the caller, the content or the name tells.
std::unique_ptr<Decoder> open_recording(EventFile& recording, std::string_view notes = {});

}  // namespace isokern::detail
