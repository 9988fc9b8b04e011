#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "isokern/events/events.hpp"

#pragma GCC visibility push(default)

namespace isokern::events {

struct ReadOptions {
  /// For a file whose content and name do not tell: evt2, evt21, evt3, dat, aedat2, aedat3, aedat4, nmnist,
  /// hdf5, npy, npz or text.
  std::optional<std::string> format{};
  /// Overrides the file's size. Where neither gives one, it is the smallest that holds every event.
  std::optional<Sensor> sensor{};
  /// Hears of damage that reading survives, such as a file cut off in mid-word. Unless given, stderr does.
  std::function<void(const std::string&)> on_warning{};
  /// Which of several streams: a number in AEDAT 3 and 4, an array's name in .npz, or in HDF5 "left", "right"
  /// or a path.
  std::optional<std::string> stream{};
  /// Only events from `t_start` on and before `t_end` are read. Reading a range that lies before or after
  /// all events throws InvalidArgument.
  std::optional<int64_t> t_start{};
  std::optional<int64_t> t_end{};
  /// The order of columns that have no names; "txyp" unless given.
  std::optional<std::string> order{};
  /// "s", "ms", "us" or "ns", for text, NumPy and HDF5. Unless given, integers are microseconds and floats
  /// seconds.
  std::optional<std::string> time_unit{};
};

/// Reads a recording in chunks, in file order and bounded memory. A copy goes on from the same place.
/// A range is found as a Recording finds it, so the first one of a file may read that through.
/// Throws FileError if the file cannot be read, and FormatError if it is not a recording.
class Reader final : public Source {
 public:
  explicit Reader(const std::filesystem::path& path, const ReadOptions& options = {});
  Reader(const Reader& other);
  Reader& operator=(const Reader& other);
  ~Reader() override;

  /// If the size has to be inferred, the first call reads the whole file.
  Sensor sensor() const override;
  /// The range of times that is read.
  Window window() const override;
  std::optional<Events> next() override;
  void rewind() override;

  /// The events from here to the end.
  Events read_all();

  std::string_view format() const;
  /// Whether the sensor's size is taken from the events.
  bool sensor_is_inferred() const;
  /// The share of the file that has been read, from 0 to 1.
  double progress() const;

 private:
  struct [[gnu::visibility("hidden")]] State;
  std::unique_ptr<State> state_;
};

/// A whole recording, on the host.
inline Events read(const std::filesystem::path& path, const ReadOptions& options = {}) {
  return Reader(path, options).read_all();
}

}  // namespace isokern::events

#pragma GCC visibility pop
