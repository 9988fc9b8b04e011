#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "core/signal_info.hpp"

// Signal files as streams of frames: contiguous host arrays of shape (frames, channels).
namespace isokern::detail {

class SignalSource {
 public:
  virtual ~SignalSource() = default;

  /// The next `count` frames; fewer only at the end.
  virtual Array read(int64_t count) = 0;

  SignalInfo info;
};

/// A file that appears on commit().
class SignalSink {
 public:
  virtual ~SignalSink() = default;

  virtual void write(const Array& frames) = 0;
  virtual void commit() = 0;

  /// The values that were beyond what the file can hold.
  int64_t clipped = 0;
};

std::unique_ptr<SignalSink> create_signal(const std::filesystem::path& path, const SignalInfo& info,
                                          const dsp::WriteOptions& options);

/// Two real channels as I and Q. A complex source stays as it is.
std::unique_ptr<SignalSource> as_iq(std::unique_ptr<SignalSource> source, const std::filesystem::path& path);

/// Frames that are already in memory.
std::unique_ptr<SignalSource> source_of(const Array& frames);

}  // namespace isokern::detail
