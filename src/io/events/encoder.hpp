#pragma once

#include <filesystem>
#include <memory>

#include "isokern/events/events.hpp"

namespace isokern::detail {

class Encoder {
 public:
  virtual ~Encoder() = default;

  /// At most about a million events, on the host. `first_row` is for messages.
  virtual void write(const events::Events& events, int64_t first_row) = 0;
  virtual void commit() = 0;
};

std::unique_ptr<Encoder> evt3_encoder(const std::filesystem::path& path, events::Sensor sensor);
std::unique_ptr<Encoder> hdf5_encoder(const std::filesystem::path& path, events::Sensor sensor);
std::unique_ptr<Encoder> npy_encoder(const std::filesystem::path& path);
std::unique_ptr<Encoder> npz_encoder(const std::filesystem::path& path, events::Sensor sensor);
std::unique_ptr<Encoder> csv_encoder(const std::filesystem::path& path);

}  // namespace isokern::detail
