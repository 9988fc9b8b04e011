#pragma once

#include <cstdint>
#include <optional>

#include "isokern/array.hpp"
#include "isokern/dsp/design.hpp"

namespace isokern::dsp {

/// The largest `up` or `down`.
inline constexpr int64_t kMaxRateFactor = 1 << 20;

struct UpfirdnOptions {
  int64_t up = 1;
  int64_t down = 1;
  int axis = -1;
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// y[k] = sum_j x[j] h[k down - j up]: ((N - 1) up + M - 1) / down + 1 outputs. `taps` is a vector.
Array upfirdn(const Array& taps, const Array& signal, const UpfirdnOptions& options = {});

struct ResampleOptions {
  /// For the low-pass filter of 20 max(up, down) + 1 taps, which gets the signal's precision.
  Window window{"kaiser", 5.0};
  /// A filter to use in its place.
  std::optional<Array> taps{};
  /// The first axis, as in SciPy.
  int axis = 0;
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// The signal at up / down times its rate, with no delay: ceil(N up / down) samples.
Array resample_poly(const Array& signal, int64_t up, int64_t down, const ResampleOptions& options = {});

}  // namespace isokern::dsp
