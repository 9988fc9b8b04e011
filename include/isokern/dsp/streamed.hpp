#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "isokern/dsp/convolve.hpp"
#include "isokern/dsp/files.hpp"
#include "isokern/dsp/resample.hpp"

#pragma GCC visibility push(default)

// Operations on a signal whose length is known, but which need not fit in memory. A constructor checks the
// arguments, chooses the device and works out the result's extents. Each run() then makes one pass over the
// signal, and its chunks, joined, have the bits of the call on the whole array. A signal whose end is not
// known takes a Filter.
namespace isokern::dsp {

/// Gives the signal's next `count` frames, of shape (count, channels), as Reader::read() does.
using FrameSource = std::function<Array(int64_t count)>;

/// Takes the next chunk of a result: a host array, which need not be contiguous. It may keep or change it.
using ChunkSink = std::function<void(const Array& chunk)>;

struct StreamedConvolutionOptions {
  /// std::nullopt gives the first outputs of the full convolution, as many as there are frames.
  std::optional<Mode> mode = Mode::full;
  Method method = Method::automatic;
  /// Gives correlate() in place of convolve().
  bool correlate = false;
  /// Whether taps in floats stand for integers. With a signal of integers, the result is then exact.
  bool taps_are_integers = false;
  /// Lets a convolution whose blocks would take much memory run as a Filter with a latency of 65536, and so
  /// with that filter's bits. It does not apply to integers, `circular` or correlations.
  bool may_partition = false;
  std::optional<Device> device{};
};

/// convolve() or correlate() along time. It holds the whole signal only for the mode `circular`, or if the
/// taps are longer than it.
class StreamedConvolution {
 public:
  /// The taps are a vector, or of shape (taps, channels). One channel of either operand serves all of the
  /// other's. Leave the taps unchanged while this object is in use.
  StreamedConvolution(const SignalInfo& signal, const Array& taps,
                      const StreamedConvolutionOptions& options = {});

  const SignalInfo& result() const { return result_; }
  /// Never `automatic`.
  Method method() const { return options_.method; }

  /// The chunks have the shape (frames, channels).
  void run(const FrameSource& source, const ChunkSink& sink) const;

 private:
  SignalInfo signal_;
  SignalInfo result_;
  StreamedConvolutionOptions options_;
  Array kernel_;       ///< A row for each channel, in the result's precision.
  int64_t first_ = 0;  ///< The result's start in the full convolution.
  Device device_;
};

struct StreamedResamplingOptions {
  /// These two are as in ResampleOptions.
  Window window = ResampleOptions().window;
  std::optional<Samples> taps{};
  std::optional<Device> device{};
};

/// resample_poly() along time, with zeros beyond the signal's ends.
class StreamedResampling {
 public:
  StreamedResampling(const SignalInfo& signal, int64_t up, int64_t down,
                     const StreamedResamplingOptions& options = {});

  /// Its rate and the starts of its captures have moved with the frames.
  const SignalInfo& result() const { return result_; }

  /// The chunks have the shape (frames, channels).
  void run(const FrameSource& source, const ChunkSink& sink) const;

 private:
  SignalInfo signal_;
  SignalInfo result_;
  ResampleOptions options_;
  int64_t up_;
  int64_t down_;
  Device device_;
};

/// The fields are as in StftOptions.
struct StreamedSpectrogramOptions {
  Window window{"hann"};
  std::optional<int64_t> nperseg{};
  std::optional<int64_t> noverlap{};
  std::optional<int64_t> nfft{};
  std::optional<Device> device{};
};

/// The complex spectra that stft() gives along time, with the defaults of its other options.
class StreamedSpectrogram {
 public:
  explicit StreamedSpectrogram(const SignalInfo& signal, const StreamedSpectrogramOptions& options = {});

  const SignalInfo& signal() const { return signal_; }
  DType dtype() const { return result_type(signal_.dtype, DType::complex64); }
  int64_t bins() const { return bins_; }
  int64_t segments() const { return segments_; }
  int64_t nfft() const { return nfft_; }
  /// The frames from one segment to the next.
  int64_t hop() const { return hop_; }

  /// The chunks have the shape (bins, channels, segments).
  void run(const FrameSource& source, const ChunkSink& sink) const;

 private:
  SignalInfo signal_;
  StreamedSpectrogramOptions options_;
  int64_t bins_;
  int64_t segments_;
  int64_t nfft_;
  int64_t hop_;
  Device device_;
};

}  // namespace isokern::dsp

#pragma GCC visibility pop
