#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "isokern/events/events.hpp"

namespace isokern::events {

struct ReadOptions {
  /// "evt2" or "evt3", for a file whose name or header does not tell.
  std::optional<std::string> format{};
  /// Overrides the file's size. Where neither gives one, it is the smallest that holds every event.
  std::optional<Sensor> sensor{};
  /// Hears of damage that reading survives, such as a file cut off in mid-word. Unless given, stderr does.
  std::function<void(const std::string&)> on_warning{};
};

/// Reads a Prophesee RAW recording (EVT 2.0 or 3.0) in chunks, in file order and bounded memory.
/// Throws FileError if the file cannot be read, and FormatError if it is not such a recording.
class Reader final : public Source {
 public:
  explicit Reader(const std::filesystem::path& path, const ReadOptions& options = {});
  ~Reader() override;

  Sensor sensor() const override;
  std::optional<Events> next() override;
  void rewind() override;

  /// The events from here to the end.
  Events read_all();

  std::string_view format() const;
  /// Whether the sensor's size was taken from the events.
  bool sensor_is_inferred() const;
  /// The share of the file that has been read, from 0 to 1.
  double progress() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A whole recording, on the host.
inline Events read(const std::filesystem::path& path, const ReadOptions& options = {}) {
  return Reader(path, options).read_all();
}

}  // namespace isokern::events
