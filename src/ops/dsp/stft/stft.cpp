#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/dsp/fft/transform.hpp"
#include "ops/dsp/plans.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/strided_lines.hpp"
#include "ops/dsp/work.hpp"

namespace isokern::detail {
namespace {

class Analysis final : public Stencil {
 public:
  Analysis(const Device& on, const Segments& segments, std::shared_ptr<const Taper> taper, DType dtype)
      : transform_(on, segments.nfft, dtype), taper_(std::move(taper)) {
    device = on;
    gearing = {segments.hop, transform_.bins(), -(segments.length / 2),
               segments.length - segments.length / 2};
    with_standard_floats([&] { scale_ = 1 / taper_->sum; });
  }

  void run(const Piece& piece) override {
    const int64_t bins = transform_.bins();
    const int64_t per_row = piece.out.length / bins;
    const int64_t start = piece.out.first / bins * gearing.in_step + gearing.reach_first;
    transform(piece.rows * per_row, Frames::of(piece.in, per_row, start, gearing.in_step),
              Frames::of({piece.out.data, piece.out.dtype, bins}));
  }

  bool takes_strides(int64_t lines) const { return transform_.takes_strides(lines); }

  /// From signals that each have a row, to spectra with their `count` frames side by side.
  void run(StridedLines lines, int64_t count) const {
    lines.from.per_row = lines.to.per_row = count;
    lines.from.first = gearing.reach_first * lines.from.step;
    lines.from.hop = gearing.in_step * lines.from.step;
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
  double scale_ = 1;
};

}  // namespace

std::unique_ptr<Stencil> analysis(const Device& device, const Segments& segments,
                                  std::shared_ptr<const Taper> taper, DType dtype) {
  return std::make_unique<Analysis>(device, segments, std::move(taper), dtype);
}

StftPlan::StftPlan(const SignalSpec& signal, const dsp::StftOptions& options)
    : axis(time_axis("stft", signal, options.axis)),
      segments("stft", options, 256),
      result(made_from(signal, axis, {signal.shape, complex_dtype(signal_dtype(signal.dtype))})) {
  if (signal.shape[axis] == 0) throw InvalidArgument("stft: the signal has no elements along the axis");
  result.shape[axis] = is_complex(signal.dtype) ? segments.nfft : segments.nfft / 2 + 1;
  result.shape.push_back(segments.count_for(signal.shape[axis]));
}

void StftPlan::run(const Array& signal, const dsp::StftOptions& options, const Array& output) const {
  const DType dtype = signal_dtype(signal.dtype());
  const Device device =
      signal_device(options.device, signal, dtype, transform_work(signal, output, segments.nfft));
  Analysis stencil(device, segments,
                   Taper::of("stft", options.window, options.weights, segments.length, device, dtype), dtype);
  Array samples = in_precision(signal, dtype).moveaxis(axis, -1);
  // Each sample is read several times, so those that lie far apart are worth a copy.
  constexpr int64_t kMostChannelsInPlace = 4;
  if (samples.strides().back() > kMostChannelsInPlace) samples = samples.contiguous();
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
  const detail::StftPlan plan(signal, options);
  detail::Output output("stft", options.out, plan.result, signal.device());
  output.forbid_overlap(signal);
  plan.run(signal, options, output.target());
  return {std::move(output).finish(), plan.result.has_time_first};
}
