#pragma once

#include <complex>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "isokern/array.hpp"

#pragma GCC visibility push(default)

// Designs of recursive filters. They are computed on the host in float64, without the functions of the
// C library.
namespace isokern::dsp {

/// A real filter by its roots. Those that are not real come in conjugate pairs.
struct ZerosAndPoles {
  std::vector<std::complex<double>> zeros;
  std::vector<std::complex<double>> poles;
  double gain = 1;

  /// Second-order sections for sosfilt(), paired as by SciPy. Poles nearest to the unit circle come last.
  Array sos() const;
  /// The numerator and the denominator for lfilter(). They lose a narrow filter of high order to rounding.
  std::pair<Array, Array> ba() const;
};

enum class Band : uint8_t { lowpass, highpass, bandpass, bandstop };

/// Takes SciPy's short names too, such as "low".
Band parse_band(std::string_view name);

struct IirDesignOptions {
  Band btype = Band::lowpass;
  /// The sample rate, in the unit of the edges.
  double fs = 2;
  /// Gives the filter of continuous time, whose edges are in radians a second.
  bool analog = false;
};

inline constexpr int64_t kHighestOrder = 64;

/// Butterworth's filter, whose gain is 3 dB down at the edges. A band has two edges, and twice the order.
ZerosAndPoles butter(int64_t order, const std::vector<double>& edges, const IirDesignOptions& options = {});

/// Chebyshev's filter of the first kind, whose gain stays within `ripple_db` up to the edges.
ZerosAndPoles cheby1(int64_t order, double ripple_db, const std::vector<double>& edges,
                     const IirDesignOptions& options = {});

/// The numerator and the denominator of a notch, whose width at 3 dB is `frequency` / `quality`.
std::pair<Array, Array> iirnotch(double frequency, double quality, double fs = 2);

}  // namespace isokern::dsp

#pragma GCC visibility pop
