#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isokern/array.hpp"

#pragma GCC visibility push(default)

// Windows and filter design. Both are computed on the host in float64, without the C library's functions.
namespace isokern::dsp {

/// A name of scipy.signal.get_window with its parameters, as in `{"hann"}`, `{"tukey", 0.25}` or
/// `{"general_gaussian", 1.5, {7}}`. docs/spectra.md lists them.
struct Window {
  std::string name;
  /// The first parameter, which for `kaiser` is beta.
  std::optional<double> beta{};
  /// Those after it.
  std::vector<double> more{};

  bool operator==(const Window&) const = default;
};

/// A window's samples: `periodic` for spectra, else symmetric as for filters. A name that ends in
/// `_periodic` or `_symmetric` decides that itself.
Array get_window(const Window& window, int64_t length, bool periodic = true);

struct FirwinOptions {
  Window window{"hamming"};
  /// Whether the band that starts at 0 passes.
  bool pass_zero = true;
  /// Makes the gain 1 in the first pass band.
  bool scale = true;
  /// The sample rate, in the unit of the cutoffs.
  double fs = 2;
  /// Of the transitions between bands. If given, it chooses a Kaiser window in place of `window`.
  std::optional<double> width{};
};

/// The taps of a windowed-sinc filter whose bands change at `cutoffs`, which rise strictly between 0 and
/// fs / 2. One that passes fs / 2 needs an odd number of taps.
Array firwin(int64_t numtaps, const std::vector<double>& cutoffs, const FirwinOptions& options = {});

}  // namespace isokern::dsp

#pragma GCC visibility pop
