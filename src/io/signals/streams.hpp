#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "isokern/dsp/files.hpp"

// Signal files as streams of frames: contiguous host arrays of shape (frames, channels).
namespace isokern::detail {

inline constexpr int64_t kMostChannels = 1 << 20;

struct SignalInfo {
  /// Floats or complex numbers.
  DType dtype = DType::float32;
  int64_t channels = 1;
  int64_t frames = 0;
  std::optional<double> rate{};
  std::optional<double> frequency{};
  /// For a .npy matrix, so that a result can have the same layout.
  std::optional<int> time_axis{};
  /// As in dsp::Signal.
  std::vector<dsp::Capture> captures{};
  /// Whether the samples are the file's integers, unscaled.
  bool are_integers = false;
  /// The depth of an audio file's integers, or 0.
  int pcm_bits = 0;
};

class SignalSource {
 public:
  virtual ~SignalSource() = default;

  /// The next `count` frames; fewer only at the end.
  virtual Array read(int64_t count) = 0;
  Array read_all();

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

std::unique_ptr<SignalSource> open_signal(const std::filesystem::path& path, const dsp::ReadOptions& options);
std::unique_ptr<SignalSink> create_signal(const std::filesystem::path& path, const SignalInfo& info,
                                          const dsp::WriteOptions& options);

/// Two real channels as I and Q. A complex source stays as it is.
std::unique_ptr<SignalSource> as_iq(std::unique_ptr<SignalSource> source, const std::filesystem::path& path);

/// Whether open_signal() reads the file as numbers in text.
bool is_number_list(const std::filesystem::path& path);

/// Frames that are already in memory.
std::unique_ptr<SignalSource> source_of(const Array& frames);

}  // namespace isokern::detail
