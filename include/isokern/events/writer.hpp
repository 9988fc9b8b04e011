#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "isokern/events/events.hpp"

#pragma GCC visibility push(default)

namespace isokern::events {

struct WriteOptions {
  /// Hears when a .npy or .csv file, which cannot hold the sensor's size, will read back with another one.
  /// Unless given, stderr does.
  std::function<void(const std::string&)> on_warning{};
};

/// Writes a recording in parts, in the format of the path's extension: .h5 or .hdf5, .npy, .npz, .csv, or
/// .raw (EVT 3.0). The file appears on commit(). Events that the format cannot hold throw InvalidArgument.
class Writer {
 public:
  Writer(const std::filesystem::path& path, Sensor sensor, const WriteOptions& options = {});
  ~Writer();

  void write(const Events& events);
  void commit();

 private:
  struct [[gnu::visibility("hidden")]] State;
  /// Null once a call has failed or committed.
  std::unique_ptr<State> state_;
};

inline void write(const std::filesystem::path& path, const Events& events, const WriteOptions& options = {}) {
  Writer writer(path, events.sensor(), options);
  writer.write(events);
  writer.commit();
}

}  // namespace isokern::events

#pragma GCC visibility pop
