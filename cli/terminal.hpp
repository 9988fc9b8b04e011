#pragma once

#include <chrono>
#include <initializer_list>
#include <string>
#include <string_view>

#include "isokern/array.hpp"

namespace isokern::cli {

/// A percentage on stderr, if that is a terminal and the work has taken half a second.
class Progress {
 public:
  explicit Progress(std::string_view activity) : activity_(activity) {}
  ~Progress() { clear(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void show(double fraction);
  void clear();

 private:
  std::string_view activity_;
  std::chrono::steady_clock::time_point due_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  bool shown_ = false;
};

/// The output's extension, which chooses its format; throws InvalidArgument unless it is `allowed`. No input
/// may be that file.
std::string output_format(const std::string& path, std::initializer_list<std::string_view> allowed);

/// A user's text for a message: in quotes, shortened, and with control characters escaped.
std::string in_quotes(std::string_view text);

void warn(const std::string& message);

/// Tells on stderr what was written and where it was computed.
void report_written(const std::string& path, const Shape& shape, DType dtype);
/// The same for events, which `were_computed` or else only read.
void report_events_written(const std::string& path, int64_t count, bool were_computed);

}  // namespace isokern::cli
