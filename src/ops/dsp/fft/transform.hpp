#pragma once

#include <cstdint>
#include <memory>

#include "ops/dsp/fft/plan.hpp"
#include "ops/dsp/frames.hpp"

namespace isokern::detail {

/// Transforms of one length on one device, between frames in its memory. The signal's side is of the
/// dtype that is given, and the spectrum's is complex: bins() to a line, all within their rows.
class Transform {
 public:
  Transform(const Device& device, int64_t length, DType dtype);

  int64_t bins() const { return is_complex(dtype_) ? length_ : length_ / 2 + 1; }

  /// Whether so many lines may have any steps and a window. If not, their points must be packed.
  bool takes_any_frames(int64_t lines) const;

  /// With a complex dtype, `signal` may also be of real numbers.
  void forward(int64_t lines, const Frames& signal, const Frames& spectrum, double scale) const;

  /// With a real dtype, the lines of `spectrum` do not hop, and may be of any length.
  void inverse(int64_t lines, const Frames& spectrum, const Frames& signal, double scale) const;

  /// Forward, times `spectrum`, and back with no scale; for a complex dtype and a length that has radices.
  void convolve(int64_t lines, const Frames& from, const void* spectrum, int64_t spectrum_pitch,
                Frames to) const;

 private:
  void run(int64_t lines, Frames from, Frames to, double scale, bool inverse) const;
  /// For a real dtype: the length of the complex transforms, and the frames that they see.
  int64_t points() const { return length_ % 2 == 0 ? length_ / 2 : length_; }
  Frames as_points(Frames signal) const;
  Frames as_bins(Frames spectrum) const;

  /// For kernels that cannot go between points and bins themselves. Calls `work(first, count, between)` for
  /// batches of lines, with scratch memory for their points.
  void in_batches(int64_t lines, FunctionRef<void(int64_t, int64_t, const Frames&)> work) const;

  Device device_;
  int64_t length_;
  DType dtype_;
  int threads_;  ///< Of a CPU. It is read once, so that takes_any_frames() keeps its word.
  std::shared_ptr<const FftPlan> plan_;
};

enum class Scratch : uint8_t {
  sparing,  ///< For convolutions, which promise little.
  ample,    ///< Spares a GPU many launches.
};

/// How much memory one step should hand to the next. On the CPU it is what stays in the caches.
int64_t batch_bytes(const Device& device, Scratch scratch);

}  // namespace isokern::detail
