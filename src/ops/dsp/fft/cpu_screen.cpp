#include "ops/dsp/fft/cpu_screen.hpp"

#include <atomic>
#include <vector>

#include "isokern/detail/threads.hpp"
#include "ops/dsp/fft/cpu_line.hpp"
#include "ops/dsp/framing.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

/// Every input has a part in bin 0 of a transform, and in every output of a convolution.
template <class T>
bool has_nonfinite(const FftJob& job, int64_t line) {
  const FrameLine<T> to(job.to, line, job.tables->length);
  return (to.x.first < to.x.end && !dialect::is_finite(*to.at(to.x.first))) ||
         (to.y.first < to.y.end && !dialect::is_finite(to.at(to.y.first)[job.to.gap]));
}

template <class T>
std::vector<T> screened_points(const FrameLine<T>& line, int64_t length) {
  const Frames& frames = line.frames;
  const Marking& marking = frames.marking;
  const int64_t first = line.start + line.row * (marking.pitch - frames.pitch);
  std::vector<T> points(2 * length);
  for (const int64_t part : {0, 1}) {
    const PointSpan present = part == 0 ? line.x : line.y;
    for (int64_t point = present.first; point < present.end; ++point) {
      if (const T number = line.at(point)[part * frames.gap]; dialect::is_finite(number)) {
        points[2 * point + part] = number;
        continue;
      }
      const int64_t position = first + point * frames.step + part * frames.gap;
      for (const uint32_t entry : {0U, dialect::mark_entry(position, marking.mask)})
        std::atomic_ref(marking.table[entry]).store(marking.mark, std::memory_order_relaxed);
    }
  }
  return points;
}

template <class T>
void redo_line(const FftJob& job, int64_t line) {
  const FrameLine<T> from(job.from, line, job.tables->length);
  std::vector<T> points = screened_points(from, job.tables->length);
  FftJob again{job.tables, 1, Frames::of({points.data(), job.tables->dtype, job.tables->length}),
               job.to.from_line(line), job.scale};
  again.from.end = job.from.end;
  again.from.exchanged = job.from.exchanged;
  again.from.factors = job.from.factors;
  if (job.spectrum != nullptr)
    again.spectrum = static_cast<const T*>(job.spectrum) + 2 * from.row * job.spectrum_pitch;
  FftKernels::cpu().transform("serial", again);
}

}  // namespace

void redo_nonfinite_lines(const Device& device, const FftJob& job) {
  visit_float(part_dtype(job.tables->dtype), [&]<class T>(T) {
    for_each_part(device, job.lines, ceil_div(tuning::fft::kScreenGrainPoints, job.tables->length),
                  [&](int64_t first, int64_t end) {
                    for (int64_t line = first; line < end; ++line) {
                      if (has_nonfinite<T>(job, line)) redo_line<T>(job, line);
                    }
                  });
  });
}

}  // namespace isokern::detail
