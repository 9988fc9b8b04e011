#pragma once

#include <cstdint>
#include <optional>

#include "isokern/dsp/design.hpp"
#include "isokern/dsp/samples.hpp"

namespace isokern::dsp {

/// The largest `up` or `down`.
inline constexpr int64_t kMaxRateFactor = 1 << 20;

struct UpfirdnOptions {
  int64_t up = 1;
  int64_t down = 1;
  /// By default that of time, as Samples says.
  std::optional<int> axis{};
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
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// The signal at up / down times its rate, with no delay: ceil(N up / down) samples.
Samples resample_poly(const Samples& signal, int64_t up, int64_t down, const ResampleOptions& options = {});

}  // namespace isokern::dsp
