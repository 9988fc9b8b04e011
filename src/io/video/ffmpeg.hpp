#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/subprocess.hpp"
#include "io/file.hpp"

namespace isokern::detail {

/// A path as ffmpeg must get it, so that it is taken for neither an option nor a protocol.
std::string ffmpeg_file(const std::filesystem::path& path);

/// A run of the ffmpeg program, which ends with this object.
class Ffmpeg {
 public:
  /// Throws Unsupported, naming the `purpose`, if the program is not installed.
  Ffmpeg(std::vector<std::string> arguments, std::string_view purpose);

  /// Each is false if the program has ended.
  bool send(std::span<const uint8_t> bytes);
  bool receive(std::span<uint8_t> bytes);
  /// Ends its input and waits for it. False if it says that it has failed.
  bool finish();

  /// The next whole line that it has logged so far, if there is one.
  std::optional<std::string> next_log_line();
  /// The first error that it has logged. This passes over the rest of the log.
  const std::string& first_error();

 private:
  FileHandle log_;
  int64_t log_position_ = 0;
  std::string unread_log_;
  std::string first_error_;
  std::unique_ptr<platform::ChildProcess> process_;
};

}  // namespace isokern::detail
