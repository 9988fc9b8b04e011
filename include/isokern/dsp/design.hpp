#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isokern/array.hpp"

// Windows and filter design. Both are computed on the host in float64, with the same bits on every machine.
namespace isokern::dsp {

/// boxcar, hann, hamming, blackman, or kaiser with its `beta`.
struct Window {
  std::string name;
  std::optional<double> beta{};
};

/// A window's samples: `periodic` for spectra, else symmetric as for filters.
Array get_window(const Window& window, int64_t length, bool periodic = true);

struct FirwinOptions {
  Window window{"hamming"};
  /// Whether the band that starts at 0 passes.
  bool pass_zero = true;
  /// Makes the gain 1 in the first pass band.
  bool scale = true;
  /// The sample rate, in the unit of the cutoffs.
  double fs = 2;
};

/// The taps of a windowed-sinc filter whose bands change at `cutoffs`, which rise strictly between 0 and
/// fs / 2. One that passes fs / 2 needs an odd number of taps.
Array firwin(int64_t numtaps, const std::vector<double>& cutoffs, const FirwinOptions& options = {});

}  // namespace isokern::dsp
