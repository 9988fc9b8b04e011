#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "isokern/dsp/design.hpp"
#include "isokern/dsp/samples.hpp"

#pragma GCC visibility push(default)

namespace isokern::dsp {

/// The largest `up` or `down`.
inline constexpr int64_t kMaxRateFactor = 1 << 20;

/// How a signal goes on beyond its ends. The comments show what follows a b c.
enum class PadMode : uint8_t {
  constant,       ///< `cval`.
  edge,           ///< c c c.
  wrap,           ///< a b c.
  symmetric,      ///< c b a.
  antisymmetric,  ///< -c -b -a.
  reflect,        ///< b a b.
  antireflect,    ///< 2c - b, 2c - a, and so on about each new end.
  smooth,         ///< The line through the last two samples.
  line,           ///< The line through the first sample and the last.
  // For resample_poly() alone, which takes this statistic off each signal and adds it to the result.
  mean,
  median,
  minimum,
  maximum,
};

/// Throws InvalidArgument for an unknown name.
PadMode parse_pad_mode(std::string_view name);

struct UpfirdnOptions {
  int64_t up = 1;
  int64_t down = 1;
  /// By default that of time, as Samples says.
  std::optional<int> axis{};
  PadMode mode = PadMode::constant;
  double cval = 0;
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// y[k] = sum_j x[j] h[k down - j up]: ((N - 1) up + M - 1) / down + 1 outputs. `taps` is a vector, or
/// Samples of one channel.
Samples upfirdn(const Samples& taps, const Samples& signal, const UpfirdnOptions& options = {});

struct ResampleOptions {
  /// For the low-pass filter of 20 max(up, down) + 1 taps, which gets the signal's precision.
  Window window{"kaiser", 5.0};
  /// A filter to use in its place.
  std::optional<Samples> taps{};
  /// The first axis, as in SciPy.
  int axis = 0;
  PadMode padtype = PadMode::constant;
  /// For `constant` alone; 0 by default.
  std::optional<double> cval{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// The signal at up / down times its rate, with no delay: ceil(N up / down) samples.
Samples resample_poly(const Samples& signal, int64_t up, int64_t down, const ResampleOptions& options = {});

}  // namespace isokern::dsp

#pragma GCC visibility pop
