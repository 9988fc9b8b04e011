#pragma once

#include <filesystem>
#include <memory>

#include "isokern/events/events.hpp"

namespace isokern::detail {
class Encoder;
}

namespace isokern::events {

/// Writes a recording in parts, in the format of the path's extension: .h5 or .hdf5, .npy, .csv, or .raw
/// (EVT 3.0). The file appears on commit(). Events that the format cannot hold throw InvalidArgument.
class Writer {
 public:
  Writer(const std::filesystem::path& path, Sensor sensor);
  ~Writer();

  void write(const Events& events);
  void commit();

 private:
  /// Null once a call has failed or committed.
  std::unique_ptr<detail::Encoder> encoder_;
  int64_t rows_ = 0;
};

inline void write(const std::filesystem::path& path, const Events& events) {
  Writer writer(path, events.sensor());
  writer.write(events);
  writer.commit();
}

}  // namespace isokern::events
