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

  /// Whether so many lines are quicker to take with any steps than to copy into rows.
  bool takes_strides(int64_t lines) const;

  /// With a complex dtype, `signal` may also be of real numbers.
  void forward(int64_t lines, const Frames& signal, const Frames& spectrum, double scale) const;

  /// Whether try_segments() is worth a call.
  bool may_take_segments() const;
  /// The `branch` of SegmentSteps that suits rows of so many segments.
  uint32_t branch_for(int64_t segments) const;
  /// forward() of whole rows and those steps in one kernel. Returns false, and does nothing, if there is
  /// none.
  bool try_segments(int64_t lines, const Frames& signal, const Frames& spectrum, double scale,
                    const SegmentSteps& steps) const;

  /// With a real dtype, the lines of `spectrum` do not hop, and may be of any length.
  void inverse(int64_t lines, const Frames& spectrum, const Frames& signal, double scale) const;

  /// Forward, times `spectrum`, and back with no scale; for a complex dtype and a length that has radices.
  void convolve(int64_t lines, const Frames& from, const void* spectrum, int64_t spectrum_pitch,
                Frames to) const;

 private:
  FftJob job_of(int64_t lines, const Frames& from, const Frames& to, double scale, bool inverse) const;
  FftJob forward_job(int64_t lines, const Frames& signal, const Frames& spectrum, double scale) const;
  int64_t line_bytes() const { return plan_->tables->length * itemsize(plan_->tables->dtype); }
  /// For a real dtype: the frames that the complex transforms see.
  Frames as_points(Frames signal) const;
  Frames as_bins(Frames spectrum) const;

  Device device_;
  int64_t length_;
  DType dtype_;
  std::shared_ptr<const FftPlan> plan_;
};

enum class Scratch : uint8_t {
  sparing,  ///< For convolutions, which promise little.
  ample,    ///< Spares a GPU many launches.
};

/// How much memory one step should hand to the next. On the CPU it is what stays in the caches.
int64_t batch_bytes(const Device& device, Scratch scratch);

}  // namespace isokern::detail
