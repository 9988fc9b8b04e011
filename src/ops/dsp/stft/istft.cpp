#include "core/channels.hpp"
#include "core/checked_range.hpp"
#include "core/layout.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/dsp/fft/transform.hpp"
#include "ops/dsp/plans.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/strided_lines.hpp"
#include "ops/dsp/sweep/kernels.hpp"
#include "ops/dsp/work.hpp"

namespace isokern::detail {
namespace {

class Synthesis final : public Stencil {
 public:
  Synthesis(const Device& on, const Segments& segments, const Taper& taper, double gain, DType dtype,
            int64_t bins)
      : transform_(on, segments.nfft, dtype),
        length_(segments.length),
        lead_(segments.lead),
        weights_(taper.weights) {
    const int64_t hop = segments.hop;
    device = on;
    geometry = {bins, hop, floor_div(lead_ - length_ + 1, hop) * bins, ((hop - 1 + lead_) / hop + 1) * bins};
    with_standard_floats([&] { scale_ = gain / static_cast<double>(segments.nfft); });
  }

  void run(const Piece& piece) override {
    run(piece, Frames::of({piece.in.data, piece.in.dtype, geometry.in_step}));
  }

  bool takes_strides(int64_t lines) const { return transform_.takes_strides(lines); }

  /// With the piece's input in these frames.
  void run(const Piece& piece, const Frames& spectra) const {
    const int64_t bins = geometry.in_step;
    const int64_t count = piece.in.length / bins;
    const auto memory = scratch_bytes(device, piece.rows * count * weights_.size_bytes());
    transform_.inverse(piece.rows * count, spectra, Frames::of({memory.get(), piece.out.dtype, length_}),
                       scale_);
    const int64_t first = piece.out.first + lead_ - piece.in.first / bins * geometry.out_step;
    run_sweep(device,
              {SweepKind::overlap_add, piece.out.dtype, piece.rows, piece.out.length * piece.out.parts(),
               Frames::of({memory.get(), piece.out.dtype, count * length_}, 1, first, geometry.out_step),
               Frames::of({piece.out.data, piece.out.dtype, piece.out.length}), weights_.raw_data(), count,
               weights_.size()});
  }

 private:
  Transform transform_;
  int64_t length_;
  int64_t lead_;
  Array weights_;
  double scale_ = 1;
};

/// The windows' cover repeats in the middle, so the ends show all of it.
void expect_cover(const Segments& segments, const Taper& taper, int64_t count, int64_t samples) {
  const auto* window = taper.window.data<double>();
  const int64_t ends = segments.length + segments.hop;
  for (int64_t sample = 0; sample < samples;
       sample = sample == ends ? std::max(samples - ends, ends + 1) : sample + 1) {
    const int64_t position = sample + segments.lead;
    double cover = 0;
    for (int64_t t = std::min(position / segments.hop, count - 1); t >= 0 && cover <= 1e-10; --t) {
      const int64_t at = position - t * segments.hop;
      if (at >= segments.length) break;
      cover += window[at] * window[at];
    }
    if (cover > 1e-10) continue;
    throw InvalidArgument(
        fmt::format("istft: no window covers sample {}, so it cannot be recovered; use more overlap or "
                    "another window",
                    sample));
  }
}

int axis_of_bins(const SignalSpec& spectra, const dsp::IstftOptions& options) {
  if (spectra.rank() < 2) throw InvalidArgument("istft: the spectra need an axis of bins and one of frames");
  if (options.freq_axis) return resolve_axis("istft", *options.freq_axis, spectra.rank());
  if (spectra.has_time_first) return 0;
  const Shape& shape = spectra.shape;
  // A given length is checked against the bins.
  if (spectra.rank() == 3 && looks_like_frames(shape[0], shape[1]) && !options.nperseg && !options.nfft &&
      !options.weights) {
    throw InvalidArgument(
        fmt::format("istft: the shape {} may be (bins, channels, frames); pass freq_axis=0 if it is, or else "
                    "freq_axis=-2",
                    format_shape(shape)));
  }
  return spectra.rank() - 2;
}

/// Where the bins and the frames are, and what becomes of them.
struct IstftAxes {
  IstftAxes(int rank, int bins_axis, const dsp::IstftOptions& options)
      : frames(resolve_axis("istft", options.time_axis, rank)),
        bins_beside_last_frames(bins_axis - (bins_axis > frames ? 1 : 0)),
        samples(frames == rank - 1 ? bins_axis : frames - (frames > bins_axis ? 1 : 0)) {
    if (frames == bins_axis) {
      throw InvalidArgument(
          fmt::format("istft: axis {} holds the frames, so it cannot be freq_axis", options.time_axis));
    }
  }

  int frames;
  int bins_beside_last_frames;  ///< Once the frames have been moved there.
  int samples;                  ///< In the result.
};

Segments segments_of(const Shape& spectra, int axis, const dsp::IstftOptions& options) {
  const IstftAxes axes(static_cast<int>(spectra.size()), axis, options);
  const int64_t bins = spectra[axis];
  if (bins == 0 || spectra[axes.frames] == 0)
    throw InvalidArgument("istft: the spectra have no bins or no frames");
  const int64_t implied = options.input_onesided ? 2 * (bins - 1) : bins;
  Segments segments("istft", options, implied, implied);
  if (!options.boundary) segments.lead = 0;
  if ((options.input_onesided ? segments.nfft / 2 + 1 : segments.nfft) != bins) {
    throw InvalidArgument(fmt::format(
        "istft: {} bins are not the {} spectrum of {} points; check nperseg, nfft and input_onesided", bins,
        options.input_onesided ? "one-sided" : "two-sided", segments.nfft));
  }
  return segments;
}

}  // namespace

IstftPlan::IstftPlan(const SignalSpec& spectra, const dsp::IstftOptions& options)
    : axis(axis_of_bins(spectra, options)), segments(segments_of(spectra.shape, axis, options)) {
  sample_rate("istft", options.fs, {});
  const IstftAxes axes(spectra.rank(), axis, options);
  const int64_t longest = segments.reach_of(spectra.shape[axes.frames]) - 2 * segments.lead;
  Shape shape = spectra.shape;
  shape.erase(shape.begin() + std::max(axis, axes.frames));
  shape.erase(shape.begin() + std::min(axis, axes.frames));
  shape.insert(shape.begin() + axes.samples,
               checked_range<int64_t>("istft", "length", options.length.value_or(longest), 0, longest));
  const DType complex = complex_dtype(signal_dtype(spectra.dtype));
  result = SignalSpec({shape, options.input_onesided ? part_dtype(complex) : complex},
                      spectra.has_time_first && axes.samples == 0);
}

void IstftPlan::run(const Array& spectra, const dsp::IstftOptions& options, const Array& output) const {
  const int64_t bins = spectra.shape()[axis];
  const IstftAxes axes(spectra.rank(), axis, options);
  const int along = axes.bins_beside_last_frames;
  const int64_t count = spectra.shape()[axes.frames];
  const Device device =
      choose_device(options.device, spectra.device(),
                    math_demand(result.dtype, Divides::yes, transform_work(output, spectra, segments.nfft)));
  const auto taper = Taper::of(options.window, options.weights, segments.length, device, result.dtype);
  const double gain = taper->gain("istft", options.scaling, options.fs.value_or(1));
  expect_cover(segments, *taper, count, result.shape[axes.samples]);
  Synthesis stencil(device, segments, *taper, gain, result.dtype, bins);
  const Array given = in_precision(spectra, result.dtype).moveaxis(axes.frames, -1);
  const RowOutput rows(output, axes.samples);
  auto lines = strided_lines(device, given, output.moveaxis(axes.samples, along), along, segments.nfft);
  if (lines && lines->from.per_row == 1 && stencil.takes_strides(lines->count * count) &&
      lines->count * count * taper->weights.size_bytes() <= launch_limit(device)) {
    lines->from.per_row = count;
    lines->from.skip = given.strides().back() * (is_complex(given.dtype()) ? 2 : 1);
    stencil.run({0, lines->count, {given.raw_data(), given.dtype(), count * bins}, whole_rows(rows.rows())},
                lines->from);
  } else {
    apply(stencil,
          {rows_of(given.moveaxis(along, -1), result.dtype).reshape({rows.rows().shape()[0], count * bins})},
          {rows.rows()});
  }
  rows.finish();
}

}  // namespace isokern::detail

isokern::dsp::Samples isokern::dsp::istft(const Samples& spectra, const IstftOptions& options) {
  const detail::IstftPlan plan(spectra, options);
  detail::Output output("istft", options.out, plan.result, spectra.device());
  output.forbid_overlap(spectra);
  plan.run(spectra, options, output.target());
  return {std::move(output).finish(), plan.result.has_time_first};
}
