#pragma once

#include <cstdint>
#include <optional>

#include "isokern/dsp/stft.hpp"

#pragma GCC visibility push(default)

// Estimates of spectra, and the analytic signal. Options that stft() has too are described there. Segments
// lie within the signal, and a named window is shortened to a signal that has fewer than `nperseg` samples.
namespace isokern::dsp {

enum class Average : uint8_t {
  mean,
  median,  ///< Corrected for its bias. It stores the powers of a signal's segments.
};

struct WelchOptions {
  std::optional<double> fs{};
  Window window{"hann"};
  std::optional<Array> weights{};
  std::optional<int64_t> nperseg{};
  std::optional<int64_t> noverlap{};
  std::optional<int64_t> nfft{};
  Detrend detrend = Detrend::constant;
  bool return_onesided = true;
  Scaling scaling = Scaling::density;
  std::optional<int> axis{};
  Average average = Average::mean;
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// The segments' average power in each bin, as scipy.signal.welch. The bins replace the axis. The mean has
/// the bits of sum() over the frames of spectrogram(), divided by their number, but no frames are stored. An
/// empty signal gives a result of its own shape.
Samples welch(const Samples& signal, const WelchOptions& options = {});

/// The same for conj(X) Y, as scipy.signal.csd. The other axes broadcast, and zeros lengthen the shorter
/// signal.
Samples csd(const Samples& x, const Samples& y, const WelchOptions& options = {});

/// What a spectrogram holds. `phase` is the angle, unwrapped along the bins.
enum class SpectrogramMode : uint8_t { psd, complex, magnitude, angle, phase };

struct SpectrogramOptions {
  std::optional<double> fs{};
  Window window{"tukey", 0.25};
  std::optional<Array> weights{};
  std::optional<int64_t> nperseg{};
  /// An eighth of `nperseg` by default.
  std::optional<int64_t> noverlap{};
  std::optional<int64_t> nfft{};
  Detrend detrend = Detrend::constant;
  bool return_onesided = true;
  Scaling scaling = Scaling::density;
  std::optional<int> axis{};
  SpectrogramMode mode = SpectrogramMode::psd;
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// As scipy.signal.spectrogram. The bins replace the axis, and the frames are a new last axis.
Samples spectrogram(const Samples& signal, const SpectrogramOptions& options = {});

struct HilbertOptions {
  /// The length to which the signal is cut or padded.
  std::optional<int64_t> n{};
  std::optional<int> axis{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// The analytic signal of a real one, as scipy.signal.hilbert: its imaginary part is the Hilbert transform.
Samples hilbert(const Samples& signal, const HilbertOptions& options = {});

}  // namespace isokern::dsp

#pragma GCC visibility pop
