#include <numbers>

#include "core/placement.hpp"
#include "isokern/math.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/spectra/plans.hpp"
#include "ops/dsp/spectra/powers.hpp"
#include "ops/dsp/stft/segment_spectra.hpp"
#include "ops/dsp/work.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern::detail {
namespace {

/// A function of the real parts, the imaginary parts and images_of_bins().
InnerFunction value_of_bins(dsp::SpectrogramMode mode) {
  using Given = std::span<const Traced>;
  if (mode == dsp::SpectrogramMode::psd)
    return [](Given z) { return TracedList{power_of_bin(z[0], z[1]) * z[2]}; };
  if (mode == dsp::SpectrogramMode::magnitude)
    return [](Given z) { return TracedList{isokern::hypot(z[0], z[1])}; };
  return [](Given z) { return TracedList{isokern::atan2(z[1], z[0])}; };
}

/// Along the last of three axes. Whole turns are counted, so no error builds up.
Array unwrapped_angles(const Device& device, const Array& angles) {
  using std::numbers::pi;
  const int64_t bins = angles.shape()[2];
  const Array jumps = Array::zeros(angles.shape(), DType::int32, angles.device());
  run_inner(
      [](std::span<const Traced> x) {
        const Traced step = x[1] - x[0];
        return TracedList{(step < -pi).astype(DType::int32) - (step > pi).astype(DType::int32)};
      },
      {angles.slice(0, bins - 1, 2), angles.slice(1, bins, 2)}, {jumps.slice(1, bins, 2)});
  Array phases = Array::empty(angles.shape(), angles.dtype(), angles.device());
  run_inner([](std::span<const Traced> x) { return TracedList{x[0] + 2 * pi * x[1].astype(x[0].dtype())}; },
            {angles, scan(jumps, {.dtype = DType::int32, .device = device})}, {phases});
  return phases;
}

}  // namespace

SpectrogramPlan::SpectrogramPlan(const SignalSpec& signal, const dsp::SpectrogramOptions& options)
    : axis(time_axis("spectrogram", signal, options.axis)),
      fs(sample_rate("spectrogram", options.fs, signal.rate)),
      segments(Segments::within("spectrogram", options, signal.shape[axis], 8)) {
  const DType dtype = complex_dtype(signal_dtype(signal.dtype));
  result =
      made_from(signal, axis,
                {signal.shape, options.mode == dsp::SpectrogramMode::complex ? dtype : part_dtype(dtype)});
  result.shape[axis] = segments.bins(signal.dtype, options.return_onesided);
  result.shape.push_back(segments.count_for(signal.shape[axis], false));
}

void SpectrogramPlan::run(const Array& signal, const dsp::SpectrogramOptions& options,
                          const Array& output) const {
  const Device device =
      choose_device(options.device, signal.device(),
                    math_demand(result.dtype, Divides::yes, transform_work(signal, output, segments.nfft)));
  if (output.size() == 0) return;
  const int64_t bins = result.shape[axis];
  const Array rows = rows_of(signal.moveaxis(axis, -1), result.dtype);
  const SegmentBlocking blocking(device, segments, rows.dtype(), rows.shape()[0], result.shape.back());
  const Array images = images_of_bins(device, segments, bins, part_dtype(result.dtype));
  const auto finish = [&](const Array& spectra, Array& memory) {
    if (options.mode == dsp::SpectrogramMode::complex) return spectra;
    const Array values = reused(memory, spectra.shape(), result.dtype, device);
    run_inner(value_of_bins(options.mode), {complex_part(spectra, 0), complex_part(spectra, 1), images},
              {values});
    return options.mode == dsp::SpectrogramMode::phase ? unwrapped_angles(blocking.worker, values) : values;
  };
  SegmentSpectra("spectrogram", blocking, segments, options, fs, rows, bins).store(output, axis, finish);
}

}  // namespace isokern::detail

isokern::dsp::Samples isokern::dsp::spectrogram(const Samples& signal, const SpectrogramOptions& options) {
  const detail::SpectrogramPlan plan(signal, options);
  detail::Output output("spectrogram", options.out, plan.result, signal.device());
  output.forbid_overlap(signal);
  plan.run(signal, options, output.target());
  return {std::move(output).finish(), plan.result.has_time_first};
}
