#include "core/channels.hpp"
#include "core/checked_range.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/arrays/front.hpp"
#include "ops/dsp/fft/transform.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/stft/segments.hpp"
#include "ops/dsp/sweep/kernels.hpp"

namespace isokern::dsp {
namespace {

using namespace detail;

class Synthesis final : public Stencil {
 public:
  Synthesis(const Device& on, const Segments& segments, DType dtype, int64_t bins)
      : transform_(on, segments.nfft, dtype),
        length_(segments.length),
        weights_(segments.weights_for(on, dtype)) {
    const int64_t hop = segments.hop;
    device = on;
    gearing = {bins, hop, floor_div(length_ / 2 - length_ + 1, hop) * bins,
               ((hop - 1 + length_ / 2) / hop + 1) * bins};
    with_standard_floats([&] { scale_ = segments.window_sum / static_cast<double>(segments.nfft); });
  }

  void run(const Piece& piece) override {
    const int64_t bins = gearing.in_step;
    const int64_t count = piece.in.length / bins;
    const auto memory = scratch_bytes(device, piece.rows * count * weights_.size_bytes());
    transform_.inverse(piece.rows * count, Frames::of({piece.in.data, piece.in.dtype, bins}),
                       Frames::of({memory.get(), piece.out.dtype, length_}), scale_);
    const int64_t first = piece.out.first + length_ / 2 - piece.in.first / bins * gearing.out_step;
    run_sweep(device,
              {SweepKind::overlap_add, piece.out.dtype, piece.rows, piece.out.length * piece.out.parts(),
               Frames::of({memory.get(), piece.out.dtype, count * length_}, 1, first, gearing.out_step),
               Frames::of({piece.out.data, piece.out.dtype, piece.out.length}), weights_.raw_data(), count,
               weights_.size()});
  }

 private:
  Transform transform_;
  int64_t length_;
  Array weights_;
  double scale_ = 1;
};

/// The windows' cover repeats in the middle, so the ends show all of it.
void expect_cover(const Segments& segments, int64_t count, int64_t samples) {
  const auto* window = segments.window.data<double>();
  const int64_t ends = segments.length + segments.hop;
  for (int64_t sample = 0; sample < samples;
       sample = sample == ends ? std::max(samples - ends, ends + 1) : sample + 1) {
    const int64_t position = sample + segments.length / 2;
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

int axis_of_bins(const Samples& spectra, const IstftOptions& options) {
  if (options.freq_axis) return resolve_axis("istft", *options.freq_axis, spectra.rank());
  if (spectra.has_time_first()) return 0;
  const Shape& shape = spectra.shape();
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

}  // namespace

Samples istft(const Samples& spectra, const IstftOptions& options) {
  const int rank = spectra.rank();
  if (rank < 2) throw InvalidArgument("istft: the spectra need an axis of bins and one of frames");
  const int axis = axis_of_bins(spectra, options);
  if (axis == rank - 1)
    throw InvalidArgument("istft: the last axis holds the frames, so it cannot be freq_axis");
  const int64_t bins = spectra.shape()[axis];
  const int64_t count = spectra.shape().back();
  if (bins == 0 || count == 0) throw InvalidArgument("istft: the spectra have no bins or no frames");
  const int64_t implied = options.input_onesided ? 2 * (bins - 1) : bins;
  const Segments segments("istft", options, implied, implied);
  if ((options.input_onesided ? segments.nfft / 2 + 1 : segments.nfft) != bins) {
    throw InvalidArgument(fmt::format(
        "istft: {} bins are not the {} spectrum of {} points; check nperseg, nfft and input_onesided", bins,
        options.input_onesided ? "one-sided" : "two-sided", segments.nfft));
  }
  const int64_t longest = (count - 1) * segments.hop + segments.length % 2;
  Shape shape(spectra.shape().begin(), spectra.shape().end() - 1);
  shape[axis] = checked_range<int64_t>("istft", "length", options.length.value_or(longest), 0, longest);
  expect_cover(segments, count, shape[axis]);
  const DType complex = complex_dtype(signal_dtype(spectra.dtype()));
  const DType dtype = options.input_onesided ? part_dtype(complex) : complex;
  const Device device = choose_device(options.device, spectra.device(), math_demand(dtype, Divides::yes));
  RowOutput output("istft", options.out, shape, axis, dtype, spectra.device());
  output.forbid_overlap(spectra);
  Synthesis stencil(device, segments, dtype, bins);
  apply(stencil,
        {rows_of(spectra.moveaxis(axis, rank - 1), dtype).reshape({output.rows().shape()[0], count * bins})},
        {output.rows()});
  return {std::move(output).finish(), spectra.has_time_first() && axis == 0};
}

}  // namespace isokern::dsp
