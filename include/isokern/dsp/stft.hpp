#pragma once

#include <cstdint>
#include <optional>

#include "isokern/dsp/design.hpp"
#include "isokern/dsp/samples.hpp"

#pragma GCC visibility push(default)

namespace isokern::dsp {

/// What is taken out of each segment before its transform: nothing, its mean, or its line of least squares.
enum class Detrend : uint8_t { none, constant, linear };

/// Spectra are divided by the window's sum, so that a tone shows its amplitude, or by the root of `fs` times
/// the sum of its squares, so that their powers are densities. SciPy's stft calls the latter "psd".
enum class Scaling : uint8_t { spectrum, density };

/// What goes on for half a segment beyond each end of a signal: nothing, zeros, the end's sample, the mirror
/// image about it, or that image upside down.
enum class Boundary : uint8_t { none, zeros, constant, even, odd };

struct StftOptions {
  /// The sample rate, for densities. By default it is that of a Signal, and else 1.
  std::optional<double> fs{};
  Window window{"hann"};
  /// A window's samples to use in its place. Their number is the default of `nperseg`.
  std::optional<Array> weights{};
  /// The samples in a frame; 256 by default.
  std::optional<int64_t> nperseg{};
  /// Those that neighbours share; half by default.
  std::optional<int64_t> noverlap{};
  /// The length to which a frame is padded.
  std::optional<int64_t> nfft{};
  Detrend detrend = Detrend::none;
  /// Whether a real signal gets only the bins from 0 to nfft / 2. A complex one always gets all.
  bool return_onesided = true;
  Boundary boundary = Boundary::zeros;
  /// Whether zeros complete a last segment, which is left out otherwise.
  bool padded = true;
  /// By default that of time, as Samples says.
  std::optional<int> axis{};
  Scaling scaling = Scaling::spectrum;
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// The spectra of windowed frames, as scipy.signal.stft. Frame t is centred on sample t (nperseg - noverlap),
/// or with no boundary starts there. The bins replace the axis, and the frames are a new last axis.
Samples stft(const Samples& signal, const StftOptions& options = {});

struct IstftOptions {
  std::optional<double> fs{};
  Window window{"hann"};
  std::optional<Array> weights{};
  /// By default what the number of bins implies, which is even for one-sided spectra.
  std::optional<int64_t> nperseg{};
  std::optional<int64_t> noverlap{};
  std::optional<int64_t> nfft{};
  /// Whether the spectra are of a real signal.
  bool input_onesided = true;
  /// Whether stft() had a boundary, which is then cut off.
  bool boundary = true;
  /// Cuts the result, which may be longer than the signal was.
  std::optional<int64_t> length{};
  /// That of the frames. The samples replace them, or the bins if the frames are on the last axis.
  int time_axis = -1;
  /// That of the bins. By default it is the first if the spectra are of Samples that have time first, and
  /// else the last but one.
  std::optional<int> freq_axis{};
  Scaling scaling = Scaling::spectrum;
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// The signal whose stft() is closest to `spectra`. Throws InvalidArgument if the windows leave a gap.
Samples istft(const Samples& spectra, const IstftOptions& options = {});

}  // namespace isokern::dsp

#pragma GCC visibility pop
