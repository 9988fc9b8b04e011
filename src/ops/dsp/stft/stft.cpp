#include <fmt/format.h>

#include "core/placement.hpp"
#include "isokern/error.hpp"
#include "ops/dsp/fft/transform.hpp"
#include "ops/dsp/plans.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/stft/segment_spectra.hpp"
#include "ops/dsp/strided_lines.hpp"
#include "ops/dsp/tuning.hpp"
#include "ops/dsp/work.hpp"

namespace isokern::detail {
namespace {

class Analysis final : public Stencil {
 public:
  Analysis(const Device& on, const Segments& segments, std::shared_ptr<const Taper> taper, DType dtype,
           dsp::Scaling scaling = dsp::Scaling::spectrum, double fs = 1)
      : transform_(on, segments.nfft, dtype),
        taper_(std::move(taper)),
        scale_(taper_->scale("stft", scaling, fs)) {
    device = on;
    geometry = {segments.hop, transform_.bins(), -segments.lead, segments.length - segments.lead};
  }

  void run(const Piece& piece) override {
    const int64_t bins = transform_.bins();
    const int64_t per_row = piece.out.length / bins;
    const int64_t start = piece.out.first / bins * geometry.in_step + geometry.reach_first;
    transform(piece.rows * per_row, Frames::of(piece.in, per_row, start, geometry.in_step),
              Frames::of({piece.out.data, piece.out.dtype, bins}));
  }

  bool takes_strides(int64_t lines) const { return transform_.takes_strides(lines); }

  /// From signals that each have a row, to spectra with their `count` frames side by side.
  void run(StridedLines lines, int64_t count) const {
    lines.from.per_row = lines.to.per_row = count;
    lines.from.first = geometry.reach_first * lines.from.step;
    lines.from.hop = geometry.in_step * lines.from.step;
    lines.to.skip = 2;
    transform(lines.count * count, lines.from, lines.to);
  }

 private:
  void transform(int64_t lines, Frames segments, const Frames& spectra) const {
    const Array& weights = taper_->weights;
    segments.window = weights.raw_data();
    segments.window_length = weights.size();
    transform_.forward(lines, segments, spectra, scale_);
  }

  Transform transform_;
  std::shared_ptr<const Taper> taper_;
  double scale_;
};

/// Whether the transforms can read the signal as it is, and write all of the result.
bool needs_only_transforms(const dsp::StftOptions& options, DType dtype) {
  return options.detrend == dsp::Detrend::none && (options.return_onesided || is_complex(dtype)) &&
         (options.boundary == dsp::Boundary::none || options.boundary == dsp::Boundary::zeros);
}

}  // namespace

std::unique_ptr<Stencil> analysis(const Device& device, const Segments& segments,
                                  std::shared_ptr<const Taper> taper, DType dtype) {
  return std::make_unique<Analysis>(device, segments, std::move(taper), dtype);
}

StftPlan::StftPlan(const SignalSpec& signal, const dsp::StftOptions& options)
    : axis(time_axis("stft", signal, options.axis)),
      segments("stft", options, kDefaultSegment),
      result(made_from(signal, axis, {signal.shape, complex_dtype(signal_dtype(signal.dtype))})) {
  const int64_t samples = signal.shape[axis];
  if (samples == 0) throw InvalidArgument("stft: the signal has no elements along the axis");
  sample_rate("stft", options.fs, signal.rate);
  if (options.boundary == dsp::Boundary::none) segments.lead = 0;
  const bool mirrors = options.boundary == dsp::Boundary::even || options.boundary == dsp::Boundary::odd;
  const int64_t count = segments.count_for(samples, options.padded);
  if (count < 1 || (mirrors && samples <= segments.lead)) {
    throw InvalidArgument(
        fmt::format("stft: {} samples are too few for segments of {} with this boundary; lower nperseg",
                    samples, segments.length));
  }
  result.shape[axis] = segments.bins(signal.dtype, options.return_onesided);
  result.shape.push_back(count);
}

void StftPlan::run(const Array& signal, const dsp::StftOptions& options, const Array& output) const {
  const DType dtype = signal_dtype(signal.dtype());
  const Divides divides = options.detrend == dsp::Detrend::none ? Divides::no : Divides::yes;
  const Device device =
      choose_device(options.device, signal.device(),
                    math_demand(dtype, divides, transform_work(signal, output, segments.nfft)));
  const double fs = options.fs.value_or(1);
  if (!needs_only_transforms(options, dtype) && output.size() > 0) {
    const Array rows = extended_signals(rows_of(signal.moveaxis(axis, -1), dtype), options.boundary,
                                        segments.lead, segments.reach_of(result.shape.back()));
    const SegmentBlocking blocking(device, segments, dtype, rows.shape()[0], result.shape.back());
    return SegmentSpectra("stft", blocking, segments, options, fs, rows, result.shape[axis])
        .store(output, axis, [](const Array& spectra, Array&) { return spectra; });
  }
  Analysis stencil(device, segments,
                   Taper::of(options.window, options.weights, segments.length, device, dtype), dtype,
                   options.scaling, fs);
  Array samples = in_precision(signal, dtype).moveaxis(axis, -1);
  if (samples.strides().back() > tuning::dsp::kMostChannelsInPlace) samples = samples.contiguous();
  const auto lines = strided_lines(device, samples.moveaxis(-1, axis), output, axis, 2 * segments.length);
  if (lines && lines->from.per_row == 1 && stencil.takes_strides(lines->count * result.shape.back()))
    return stencil.run(*lines, result.shape.back());
  const Array rows = rows_of(samples, dtype);
  const Array by_segment = output.moveaxis(axis, -1);
  const Array spectra = Array::empty({rows.shape()[0], result.shape.back() * result.shape[axis]},
                                     output.dtype(), output.device());
  apply(stencil, {rows}, {spectra});
  copy(by_segment, spectra.reshape(by_segment.shape()));
}

}  // namespace isokern::detail

isokern::dsp::Samples isokern::dsp::stft(const Samples& signal, const StftOptions& options) {
  StftOptions settled = options;
  if (!options.fs) settled.fs = signal.rate();
  const detail::StftPlan plan(signal, settled);
  detail::Output output("stft", options.out, plan.result, signal.device());
  output.forbid_overlap(signal);
  plan.run(signal, settled, output.target());
  return {std::move(output).finish(), plan.result.has_time_first};
}
