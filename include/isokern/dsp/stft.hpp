#pragma once

#include <cstdint>
#include <optional>

#include "isokern/dsp/design.hpp"
#include "isokern/dsp/samples.hpp"

namespace isokern::dsp {

struct StftOptions {
  Window window{"hann"};
  /// A window's samples to use in its place. Their number is the default of `nperseg`.
  std::optional<Array> weights{};
  /// The samples in a frame; 256 by default.
  std::optional<int64_t> nperseg{};
  /// Those that neighbours share; half by default.
  std::optional<int64_t> noverlap{};
  /// The length to which a frame is padded.
  std::optional<int64_t> nfft{};
  /// By default that of time, as Samples says.
  std::optional<int> axis{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// The spectra of windowed frames, divided by the window's sum, as scipy.signal.stft. Frame t is centred on
/// sample t (nperseg - noverlap). The bins replace the axis, nfft / 2 + 1 for a real signal and nfft for a
/// complex one, and the frames are a new last axis.
Samples stft(const Samples& signal, const StftOptions& options = {});

struct IstftOptions {
  Window window{"hann"};
  std::optional<Array> weights{};
  /// By default what the number of bins implies, which is even for one-sided spectra.
  std::optional<int64_t> nperseg{};
  std::optional<int64_t> noverlap{};
  std::optional<int64_t> nfft{};
  /// Whether the spectra are of a real signal.
  bool input_onesided = true;
  /// Cuts the result, which may be longer than the signal was.
  std::optional<int64_t> length{};
  /// That of the bins, which the samples replace. The frames are on the last axis. By default it is the
  /// first if the spectra are of Samples that have time first, and else the last but one.
  std::optional<int> freq_axis{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// The signal whose stft() is closest to `spectra`. Throws InvalidArgument if the windows leave a gap.
Samples istft(const Samples& spectra, const IstftOptions& options = {});

}  // namespace isokern::dsp
