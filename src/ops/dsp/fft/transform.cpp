#include "ops/dsp/fft/transform.hpp"

#include <algorithm>
#include <bit>

#include "backends/dispatch.hpp"
#include "core/backend.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/dsp/fft/cpu_screen.hpp"
#include "ops/dsp/fft/cpu_tables.hpp"
#include "ops/dsp/tuning.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

void run_job(const Device& device, const FftJob& job) {
  kernels_for<FftKernels>(device).transform(device, job);
  if (job.from.marking.table != nullptr && !device.is_gpu()) redo_nonfinite_lines(device, job);
}

}  // namespace

int64_t batch_bytes(const Device& device, Scratch scratch) {
  if (!device.is_gpu()) return threads_for(device, INT32_MAX, 1) * tuning::fft::kBatchBytesPerThread;
  const int64_t ample = std::clamp(describe(device).memory_bytes / tuning::fft::kMemoryPerAmpleByte,
                                   tuning::fft::kGpuBatchBytes, tuning::fft::kMostAmpleBytes);
  return std::min(chunk_bytes(device, true), scratch == Scratch::ample ? ample : tuning::fft::kGpuBatchBytes);
}

Transform::Transform(const Device& device, int64_t length, DType dtype)
    : device_(device), length_(length), dtype_(dtype), plan_(fft_plan(device, length, dtype)) {}

bool Transform::takes_strides(int64_t lines) const {
  return device_.is_gpu() || suits_strides(*plan_->tables, lines);
}

FftJob Transform::job_of(int64_t lines, const Frames& from, const Frames& to, double scale,
                         bool inverse) const {
  FftJob job{plan_->tables.get(), lines, from, to, scale};
  job.from.exchanged = job.to.exchanged = inverse;
  if (const int64_t points = plan_->chirp.size(); points > 0) {
    job.from.factors = plan_->chirp.raw_data();
    job.from.end = std::min(from.end, points);
    job.spectrum = plan_->chirp_spectrum.raw_data();
    // The convolution comes out with its parts exchanged, which conjugates what multiplies it.
    job.to.factors = plan_->conjugate_chirp.raw_data();
    job.to.end = std::min(to.end, points);
    job.to.exchanged = !inverse;
  }
  return job;
}

void Transform::convolve(int64_t lines, const Frames& from, const void* spectrum, int64_t spectrum_pitch,
                         Frames to) const {
  to.exchanged = true;
  run_job(device_, {plan_->tables.get(), lines, from, to, 1, spectrum, spectrum_pitch});
}

Frames Transform::as_points(Frames signal) const {
  if (!is_complex(dtype_) && length_ % 2 == 0) {
    signal.gap = signal.step;
    signal.step *= 2;
  }
  if (signal.window != nullptr) signal.end = ceil_div(signal.window_length, signal.gap != 0 ? 2 : 1);
  return signal;
}

Frames Transform::as_bins(Frames spectrum) const {
  spectrum.real_length = length_;
  spectrum.real_roots = plan_->real_roots.raw_data();
  return spectrum;
}

FftJob Transform::forward_job(int64_t lines, const Frames& signal, const Frames& spectrum,
                              double scale) const {
  if (is_complex(dtype_)) return job_of(lines, as_points(signal), spectrum, scale, false);
  return job_of(lines, as_points(signal), as_bins(spectrum), length_ % 2 == 0 ? scale / 2 : scale, false);
}

void Transform::forward(int64_t lines, const Frames& signal, const Frames& spectrum, double scale) const {
  run_job(device_, forward_job(lines, signal, spectrum, scale));
}

bool Transform::may_take_segments() const {
  return kernels_for<FftKernels>(device_).try_segments != nullptr &&
         line_bytes() <= tuning::fft::kLongestSegmentBytes;
}

uint32_t Transform::branch_for(int64_t segments) const {
  const int64_t most =
      std::clamp<int64_t>(tuning::fft::kBranchBytes / line_bytes(), 1, tuning::fft::kMostBranchSegments);
  return std::min(std::bit_floor<uint64_t>(most), std::bit_ceil<uint64_t>(segments));
}

bool Transform::try_segments(int64_t lines, const Frames& signal, const Frames& spectrum, double scale,
                             const SegmentSteps& steps) const {
  return may_take_segments() && kernels_for<FftKernels>(device_).try_segments(
                                    device_, forward_job(lines, signal, spectrum, scale), steps);
}

void Transform::inverse(int64_t lines, const Frames& spectrum, const Frames& signal, double scale) const {
  run_job(device_, is_complex(dtype_) ? job_of(lines, spectrum, signal, scale, true)
                                      : job_of(lines, as_bins(spectrum), as_points(signal), scale, true));
}

}  // namespace isokern::detail
