#pragma once

#include <cstdint>

#include "isokern/device.hpp"
#include "math/complex.hpp"
#include "ops/dsp/frames.hpp"

namespace isokern::detail {

namespace dialect {
#include "ops/dsp/fir/fir_shape.cl"
}

/// out[k] = sum_j signal[j] taps[k down + offset - j up], over the samples that exist.
///
/// Each part of an output is one chain of fused multiply-adds from +0: through the taps' real parts in
/// ascending order, then through their imaginary parts. A result of -0 becomes +0, so a kernel may add
/// zeros for missing samples, and needs the exact sum only where that gives NaN.
struct FirJob {
  int64_t rows;
  Rows signal;
  Rows out;
  Rows taps;
  int64_t tap_pitch;  ///< From one row's to the next's, in taps.
  int64_t up;
  int64_t down;
  int64_t offset;

  dialect::Fir shape() const {
    const auto word = [](int64_t value) { return static_cast<uint32_t>(value); };
    return {word(signal.length),
            word(signal.parts()),
            word(out.length),
            word(out.parts()),
            word(taps.length),
            word(taps.parts()),
            word(tap_pitch),
            word(up),
            word(down),
            word(out.first % up),
            word(offset % up),
            word(out.first / up * down + offset / up - signal.first),
            word(down / up),
            word(down % up),
            word(1024 * down / up),
            word(1024 * down % up)};
  }

  /// Whether a GPU should use tiles of outputs, and not a thread for each.
  bool suits_tiles(int64_t tile) const {
    return up == 1 && down == 1 && 4 * out.length >= tile && 4 * signal.length >= std::min(tile, taps.length);
  }
};

struct FirKernels {
  void (*filter)(const Device& device, const FirJob& job);

  static FirKernels cpu();
  static FirKernels cuda();
  static FirKernels jit();
};

}  // namespace isokern::detail
