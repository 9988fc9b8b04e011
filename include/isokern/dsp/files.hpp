#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "isokern/dsp/samples.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {
class [[gnu::visibility("hidden")]] SignalSink;
class [[gnu::visibility("hidden")]] SignalSource;
}  // namespace isokern::detail

namespace isokern::dsp {

/// A stretch of a recording, up to the next one's start.
struct Capture {
  /// Its first frame.
  int64_t start = 0;
  /// What a receiver was tuned to, in Hz.
  std::optional<double> frequency{};
};

struct Signal {
  /// Of shape (frames, channels). Integers in audio and IQ files are scaled to lie between -1 and 1.
  Samples samples;
  /// Frames a second, if that is known.
  std::optional<double> rate{};
  /// What a receiver was tuned to, in Hz, unless that changed.
  std::optional<double> frequency{};
  /// Those of a SigMF recording that has several. They take the place of `frequency` when it is written.
  std::vector<Capture> captures{};

  /// So that the operations take a Signal as it is.
  operator Samples() const { return {samples, true, rate}; }
};

struct ReadOptions {
  /// cu8, cs8, cs16 or cf32, for raw IQ whose name does not tell.
  std::optional<std::string> format{};
  /// The byte that means 0 in unsigned 8-bit IQ.
  double cu8_zero = 128;
  /// Gives float64 even where float32 holds every sample.
  bool float64 = false;
  /// The axis of a .npy matrix along which time runs. It is needed unless the other has at most 16 channels.
  std::optional<int> axis{};
  /// Takes two real channels, as of a stereo WAV file, for I and Q.
  bool iq = false;
  /// Told of an audio file that is cut off, whose whole frames are read. By default that goes to stderr.
  std::function<void(const std::string&)> on_warning{};
};

/// Reads WAV, AIFF, FLAC, Ogg, MP3, raw IQ, SigMF, a .npy file of one or two axes, or a row or columns of
/// numbers in text.
Signal read(const std::filesystem::path& path, const ReadOptions& options = {});

struct WriteOptions {
  /// pcm8, pcm16, pcm24, pcm32, float32 or float64, for WAV and FLAC. By default WAV keeps the samples'
  /// precision, and FLAC has pcm24.
  std::optional<std::string> encoding{};
  /// The axis of a matrix along which time runs; a .npy file keeps that layout. By default it is the first,
  /// but a shape that suggests the second is refused.
  std::optional<int> axis{};
  /// Writes a complex channel to WAV or FLAC as two, I and Q. Other formats hold it as it is.
  bool iq = false;
};

/// Writes the format that the extension names: .wav, .flac, .npy, .sigmf-meta or .sigmf-data, .cu8, .cs8,
/// .cs16 or .cf32. The samples may be a vector. Returns how many values were clipped.
int64_t write(const std::filesystem::path& path, const Signal& signal, const WriteOptions& options = {});

/// All that is known of a signal without its samples.
struct SignalInfo {
  /// float32, float64, complex64 or complex128.
  DType dtype = DType::float32;
  int64_t channels = 1;
  int64_t frames = 0;
  std::optional<double> rate{};
  std::optional<double> frequency{};
  /// That of a .npy matrix, 0 or 1, so that a result can have the same layout.
  std::optional<int> time_axis{};
  /// As in Signal.
  std::vector<Capture> captures{};
  /// Whether the samples are the file's integers, unscaled.
  bool are_integers = false;
  /// The depth of an audio file's integers, or 0.
  int pcm_bits = 0;
  /// Whether the file is text, which has no precision of its own.
  bool is_text = false;

  bool is_complex() const { return dtype == DType::complex64 || dtype == DType::complex128; }
};

/// Reads what read() does, a chunk at a time.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path, const ReadOptions& options = {});
  ~Reader();
  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;

  const SignalInfo& info() const;

  /// The next `count` frames, as a host array of shape (frames, channels); fewer only at the end.
  Samples read(int64_t count);
  /// All that are left.
  Samples read_all() { return read(INT64_MAX); }

 private:
  std::unique_ptr<detail::SignalSource> source_;
};

/// Writes what write() does, a chunk at a time. The file appears on commit().
class Writer {
 public:
  /// `info.time_axis` chooses the layout of a .npy file.
  Writer(const std::filesystem::path& path, const SignalInfo& info, const WriteOptions& options = {});
  ~Writer();
  Writer(Writer&&) noexcept;
  Writer& operator=(Writer&&) noexcept;

  /// Appends an array of shape (frames, channels). Throws InvalidArgument unless it has the signal's dtype
  /// and channels, or if it goes past the signal's length.
  void write(const Array& frames);
  /// Throws InvalidArgument if frames are missing.
  void commit();

  /// The values so far that were beyond what the file can hold.
  int64_t clipped() const;

 private:
  std::unique_ptr<detail::SignalSink> sink_;
  /// Its frames are those that are still to come.
  SignalInfo rest_;
  bool is_committed_ = false;
};

}  // namespace isokern::dsp

#pragma GCC visibility pop
