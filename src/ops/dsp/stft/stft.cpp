#include <fmt/format.h>

#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/dsp/fft/transform.hpp"
#include "ops/dsp/plans.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/sweep/kernels.hpp"

namespace isokern::detail {
namespace {

class Analysis final : public Stencil {
 public:
  Analysis(const Device& on, const Segments& segments, const Taper& taper, DType dtype)
      : transform_(on, segments.nfft, dtype),
        length_(segments.length),
        weights_(taper.weights_for(on, dtype)) {
    device = on;
    gearing = {segments.hop, transform_.bins(), -(length_ / 2), length_ - length_ / 2};
    with_standard_floats([&] { scale_ = 1 / taper.sum; });
  }

  void run(const Piece& piece) override {
    const int64_t bins = transform_.bins();
    const int64_t per_row = piece.out.length / bins;
    const int64_t lines = piece.rows * per_row;
    const int64_t batch =
        std::clamp<int64_t>(batch_bytes(device, Scratch::ample) / weights_.size_bytes(), 1, lines);
    const auto memory = scratch_bytes(device, batch * weights_.size_bytes());
    const Frames segments = Frames::of(
        piece.in, per_row, piece.out.first / bins * gearing.in_step + gearing.reach_first, gearing.in_step);
    const Frames windowed = Frames::of({memory.get(), piece.in.dtype, length_});
    const Frames spectra = Frames::of({piece.out.data, piece.out.dtype, bins});
    for (int64_t first = 0; first < lines; first += batch) {
      if (first > 0) InterruptScope::poll();
      const int64_t count = std::min(batch, lines - first);
      run_sweep(device, {SweepKind::window, piece.in.dtype, count, weights_.size(), segments.from_line(first),
                         windowed, weights_.raw_data()});
      transform_.forward(count, windowed, spectra.from_line(first), scale_);
    }
  }

 private:
  Transform transform_;
  int64_t length_;
  Array weights_;
  double scale_ = 1;
};

}  // namespace

std::unique_ptr<Stencil> analysis(const Device& device, const Segments& segments, const Taper& taper,
                                  DType dtype) {
  return std::make_unique<Analysis>(device, segments, taper, dtype);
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
  const Device device = signal_device(options.device, signal, dtype);
  const auto stencil =
      analysis(device, segments, {"stft", options.window, options.weights, segments.length}, dtype);
  const Array rows = rows_of(signal.moveaxis(axis, -1), dtype);
  const Array by_segment = output.moveaxis(axis, -1);
  const Array spectra = Array::empty({rows.shape()[0], result.shape.back() * result.shape[axis]},
                                     output.dtype(), output.device());
  apply(*stencil, {rows}, {spectra});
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
